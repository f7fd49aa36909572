"""Whole reviews through llama.cpp's real server."""

import json
import socket
import subprocess

import pytest

from tests.agents.bench import FOUND
from tests.support.programs import require
from tests.support.tiny_model import write_model
from workers.agents.contract import AgentOptions
from workers.contract.outcome import Reason


@pytest.fixture
def server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    model = write_model(tmp_path / "tiny.gguf", json.dumps(FOUND))
    limits = ("--threads", "1", "--parallel", "1", "--ctx-size", "8192")
    argv = [require("llama-server"), "--model", model, *limits, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            assert any(b"all slots are idle" in line for line in process.stdout)
            yield AgentOptions("api", base_url=f"http://127.0.0.1:{port}")
        finally:
            process.kill()


async def test_a_prompt_that_fits_is_reviewed_and_one_that_does_not_is_not(bench, server):
    outcome = await bench.review(server, timeout=240)
    assert [(finding.title, finding.doubt) for finding in outcome.findings] == [("SQL injection", None)]
    assert (bench.spent.input_tokens > 1000, bench.spent.estimated_tokens) == (True, 0)
    outcome = await bench.review(server, task="total = add(total, step)\n" * 400, timeout=240)
    assert (outcome.reason, outcome.approved) == (Reason.CONTEXT_OVERFLOW, None)
    assert "--context-tokens" in outcome.detail
