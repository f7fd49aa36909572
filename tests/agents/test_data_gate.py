"""Which hosts the data gate lets through, and what it masks."""

import pytest

from sandbox.base.errors import UsageError
from workers.agents.data_gate import DataGate, disclosure


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("http://localhost:11434/v1", True),
        ("http://[::1]:8080", True),
        ("https://API.one.example/v1", True),
        ("https://a.b.two.example", True),
        ("https://three.example:8443", True),
        ("https://three.example", False),
        ("https://api.one.example.evil.example", False),
        ("https://eviltwo.example", False),
        ("http://localhost.evil.example", False),
        ("http://127.0.0.1@evil.example", False),
        ("http://evil.example\\@localhost", False),
        ("http://localhost:99999", False),
        ("file://localhost/etc/passwd", False),
        ("localhost:11434", False),
    ],
)
def test_hosts_are_denied_by_default(url, allowed):
    gate = DataGate(("api.one.example", "*.two.example", "three.example:8443"))
    try:
        gate.check(url)
    except UsageError:
        assert not allowed
    else:
        assert allowed


def test_the_gate_takes_names_out_of_paths_and_leaves_code_alone():
    gate, code = DataGate(), "@app.route('/users/me')\nimport src/home/view\nx = a @ b.T; v = 'lodash@4.17.21'"
    assert (gate.outgoing(code), disclosure(gate.withheld, "http://localhost")) == (code, None)
    paths = gate.outgoing(
        r"/Users/ann/x C:\Users\Ann Lee\x 'C:\\Users\\ann' ~ann/x /mnt/c/Users/ann/x file:///home/ann"
    )
    assert ("ann" in paths.lower(), "Lee" in paths, gate.withheld) == (False, False, {"user": 6})
