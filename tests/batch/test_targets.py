"""How one target is written."""

import pytest

from orchestrator.batch.targets import parse_targets
from sandbox.base.errors import UsageError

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
    [target] = parse_targets([given]).as_given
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
def test_what_git_could_take_for_an_option_is_refused_without_showing_a_secret(given):
    with pytest.raises(UsageError) as refusal:
        parse_targets([given])
    assert "secret" not in str(refusal.value)
