"""The real `claude` binary, with a dummy key, talking to `mock_anthropic` and to nothing else."""

import os
import subprocess

from tests.support.programs import require_agent


def claude_environment(mock):
    """The whole environment for a run. HOME is the test's private one."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": os.environ["HOME"],
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": mock.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }


def run_claude(mock, *args, cwd, prompt="go", env=None):
    """Run `claude -p` to its end; stdout is the JSON result."""
    return subprocess.run(
        [require_agent("claude"), "-p", "--output-format", "json", "--no-session-persistence", *map(str, args)],
        cwd=cwd,
        env={**claude_environment(mock), **(env or {})},
        input=prompt,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
