"""The tools that `api` and `codex` reviewers get, called directly."""

import pytest

from workers.agents.tool_grants import ToolGrants
from workers.agents.toolbox import Toolbox


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("read", {"path": "../private.txt"}),
        ("read", {"path": "link"}),
        ("read", {"path": "up/private.txt"}),
        ("read", {"path": "a\0"}),
        ("read", {"path": ["app.py"]}),
        ("read", {"path": "denied.env"}),
        ("grep", {"pattern": "private"}),
        ("grep", {"pattern": "private", "path": ".."}),
        ("grep", {"pattern": "("}),
        ("glob", {"pattern": "../*"}),
        ("write", {"path": "app.py", "content": ""}),
        ("_text", {"path": "link"}),
    ],
)
def test_the_tools_stay_inside_the_target(bench, tmp_path, name, arguments):
    for file in (tmp_path / "private.txt", bench.target / "denied.env"):
        file.write_text("private")
    (bench.target / "link").symlink_to(tmp_path / "private.txt")
    (bench.target / "up").symlink_to(tmp_path)
    result = Toolbox(root=bench.target, grants=ToolGrants(disallow=("Read(*.env)",))).use(name, arguments)
    assert result.startswith(("error: ", "(nothing)"))


def test_a_tool_is_bounded_in_size_and_time(bench, monkeypatch):
    monkeypatch.setattr("workers.agents.toolbox._SEARCH_SECONDS", 1)
    (bench.target / "big.txt").write_text(("a" * 2000 + "\n") * 1000)
    toolbox = Toolbox(root=bench.target, grants=ToolGrants())
    assert len(toolbox.use("read", {"path": "big.txt", "limit": 10**9})) < 25_000
    assert toolbox.use("grep", {"pattern": "(a+)+b"}) == "error: stopped after 1 s"


def test_a_search_can_be_narrowed_to_a_folder_or_a_file(bench):
    (bench.target / "lib").mkdir()
    (bench.target / "lib" / "db.py").write_text("import os\n")
    toolbox = Toolbox(root=bench.target, grants=ToolGrants())
    assert toolbox.use("grep", {"pattern": "^import", "path": "lib"}) == "lib/db.py:1:import os"
    assert toolbox.use("grep", {"pattern": "^import", "path": "app.py"}) == "app.py:1:import db"
