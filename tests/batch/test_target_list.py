"""`--from FILE`."""

import pytest

from orchestrator.batch.target_list import read_target_list
from sandbox.base.errors import UsageError
from tests.support.repos import git, make_repo

URL = "https://example.invalid/team/app.git"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"# ours\r\n\r\n  a, b \r\n{URL}#v1  # pinned\r\n", "utf-8-sig"),
        (f'"a, b"\n{URL},v1\n', "utf-8"),
        (f'Owner,Git Ref,Repository URL\nÅsa,,"a, b"\n,,\nBo,v1,{URL}\n', "cp1252"),
        (f"sep=;\nOur repositories;;\n\n;Target;Branch\n;a, b;\n;{URL};v1\n", "utf-8"),
        (f"repo\tpath\tref\nfirst\ta, b\t\nsecond\t{URL}\tv1\n", "utf-16"),
    ],
)
def test_lists_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "a, b").mkdir()
    (tmp_path / "list").write_bytes(text.encode(encoding))
    assert read_target_list(tmp_path / "list") == [str(tmp_path / "a, b"), f"{URL}#v1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"target,ref\n", "lists no target"),
        (b"PK\3\4\0\0\0\0", "is not text"),
        (b"one,two,three\n", "head them"),
        (b"target,ref\n,main\n", "has no target"),
        (b'target,notes\napi,"5 inch\nweb,\n', "a quote is never closed"),
        (b"api,web\n", "head them"),
    ],
)
def test_a_list_that_cannot_be_read_says_why(tmp_path, content, cause):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_target_list(tmp_path / "list")


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Repository;Branch\nrepo;main\nweb;\n", "repo#main"),
        ("Clone URL,Git ref\nold-repo,\nweb,\n", "old-repo"),
        ("target\nold dir\nweb\n", "old dir"),
        ("old-repo\nweb\n", "old-repo"),
        ("repo_url\nrepo\nweb\n", "repo"),
        ("old repo\nweb\n", "old repo"),
        ("repo,\nweb,\n", "repo"),
        ("repo,main\nweb,\n", "repo#main"),
        ("old-repo,v2\nweb,\n", "old-repo#v2"),
    ],
)
def test_a_target_that_is_named_like_a_column_is_not_dropped(tmp_path, text, first):
    for name in ("repo", "web"):
        (tmp_path / name).mkdir()
    (tmp_path / "list.csv").write_text(text)
    assert [each.rpartition("/")[2] for each in read_target_list(tmp_path / "list.csv")] == [first, "web"]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(("second", "first_rows"), [("release", ["repo#release"]), ("owner", [])])
def test_a_repository_named_like_a_column_is_a_target_only_beside_a_ref_of_its_own(
    tmp_path, packed, second, first_rows
):
    repo = make_repo(tmp_path / "repo", {"app.py": ""})
    git(repo, "branch", "release")
    if packed:
        git(repo, "pack-refs", "--all")
    (tmp_path / "list.csv").write_text(f"repo,{second}\n{URL},\n")
    assert read_target_list(tmp_path / "list.csv") == [*(str(tmp_path / each) for each in first_rows), URL]
