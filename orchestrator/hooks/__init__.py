"""Claude Code hooks that hold an agent to the open phase and to a tool-call policy, and their installer."""

# A hook starts on every tool call, so each module here imports only what its own path needs.
