"""Anchored globs and braces, which `files_allowed` and a reviewer's search share."""

from itertools import islice

import pytest

from sandbox.base.globs import covers, expand_braces


@pytest.mark.parametrize(
    ("glob", "covered", "passed_over"),
    [
        ("*.py", "a.py", "src/a.py"),
        ("**/*.py", "a.py", "a.pyc"),
        ("src/**/test_*.py", "src/a/b/test_c.py", "lib/src/test_c.py"),
        ("./src/", "src/a/b.py", "srcs/a.py"),
        ("app/[id]", "app/[id]/page.ts", "app/id/page.ts"),
        ("!#a", "!#a", "a"),
    ],
)
def test_a_glob_covers_what_it_matches_and_all_below(glob, covered, passed_over):
    assert covers(glob, covered)
    assert not covers(glob, passed_over)


def test_braces_expand_in_order_and_only_as_far_as_they_are_read():
    assert list(expand_braces("{a,b}/{name}.{c,h}")) == ["a/{name}.c", "a/{name}.h", "b/{name}.c", "b/{name}.h"]
    assert list(islice(expand_braces("{a,b}" * 1500), 2)) == ["a" * 1500, "a" * 1499 + "b"]
