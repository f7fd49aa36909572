import pytest

from orchestrator.batch.target_list import read_target_list
from orchestrator.batch.targets import parse_targets
from sandbox.errors import UsageError

URL = "https://example.invalid/team/app.git"


@pytest.mark.parametrize(
    ("given", "place", "ref"),
    [
        (URL, URL, None),
        (f"{URL}#release/2", URL, "release/2"),
        (f"git+{URL}@v1.2", URL, "v1.2"),
        (f"{URL} main", URL, "main"),
        ("https://me:p@ss@example.invalid/team/app.git", URL, None),
        ("https://example.invalid/@team/app", "https://example.invalid/@team/app", None),
        ("git@example.invalid:team/app.git#v1", "git@example.invalid:team/app.git", "v1"),
        ("ssh://git:secret@example.invalid:22/app", "ssh://git@example.invalid:22/app", None),
    ],
)
def test_urls(given, place, ref):
    [target], _ = parse_targets([given])
    assert (target.place, target.ref) == (place, ref)


@pytest.mark.parametrize(
    "given",
    [
        "",
        "ext::sh -c true",
        "ftp://example.invalid/app",
        "ssh://-oProxyCommand=true/app",
        "-oProxyCommand=true@example.invalid:app",
        "git@example.invalid:--upload-pack=true",
        f"{URL}#--upload-pack=true",
        f"{URL}#main:refs/heads/x",
        f"{URL}?token=secret",
        "https://me:secret/more@example.invalid/app",
    ],
)
def test_what_git_could_take_for_an_order_is_refused_without_showing_a_secret(given):
    with pytest.raises(UsageError) as refusal:
        parse_targets([given])
    assert "secret" not in str(refusal.value)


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
    ],
)
def test_a_target_that_is_named_like_a_column_is_not_dropped(tmp_path, text, first):
    for name in ("repo", "web"):
        (tmp_path / name).mkdir()
    (tmp_path / "list.csv").write_text(text)
    assert [each.rpartition("/")[2] for each in read_target_list(tmp_path / "list.csv")] == [first, "web"]
