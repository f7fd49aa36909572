"""Valid files with a piece replaced give a result or a message. Each other parser is fuzzed beside its own tests."""

import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.settings.layers import load_settings
from orchestrator.target.inventory import exclusion
from sandbox.base.errors import UsageError
from workers.agents.reply import parse_reply

SETTINGS = b"""\
fail-on = "NON_BLOCKING"
timeout = "10m"
exclude = ["vendor/", "docs/*.md"]
[[suppress]]
path = "src/a.py"
reason = "Trusted input"
expires = 2030-01-31
[[tool]]
name = "mine"
phase = 21
command = "true --all"
"""
REPLY = json.dumps({"verdict": "NO", "findings": [{"title": "Injection", "severity": "BLOCKER", "line": 3}]}).encode()
PIECES = st.binary(max_size=3) | st.sampled_from(
    [b"\n", b'"', b"[", b"{}", b"\\", b"!", b"1e999", b"9" * 5000, b"nan", b"\\ud800", b"\\u0000", b"[" * 2000, b"```"]
)


def mutated(sample):
    places = st.tuples(st.integers(0, len(sample)), st.integers(0, 12), PIECES)
    return places.map(lambda place: sample[: place[0]] + place[2] + sample[place[0] + place[1] :])


@given(mutated(SETTINGS))
def test_settings_are_read_or_refused_and_a_targets_never_name_a_tool(tmp_path_factory, data):
    file = tmp_path_factory.mktemp("settings") / "own.toml"
    file.write_bytes(data)
    with contextlib.suppress(UsageError):
        exclusion(load_settings({"config": file}).exclude)
    with contextlib.suppress(UsageError):
        assert load_settings({}, {"orchestrate.toml": data}.get).tool == ()


@given(mutated(REPLY))
def test_a_damaged_refusal_never_becomes_an_approval(data):
    reply = parse_reply(data.decode(errors="replace"))
    assert reply is None or not reply.approved
