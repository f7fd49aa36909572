"""The part of a guided phase that can be computed: facts for the reader and the agent, and a few findings."""
