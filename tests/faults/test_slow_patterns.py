"""Texts on which a pattern of ours would backtrack for hours, if it could match them in many ways."""

import re

import pytest

from orchestrator.policy.shell.editors import _only_filters
from orchestrator.policy.shell.rules import _QUOTED
from tests.flow.projects import hits_in
from workers.citations.shapes import shape_at
from workers.flow.languages.csharp.pages import page_as_csharp
from workers.supply.model import git_url_in


def test_repeated_brackets_have_a_shape():
    assert shape_at([" " + "[] " * 60 + "!"], 1, python=True)


def test_a_long_number_in_a_type_hides_no_flow():
    code = f"app.get('/', (req, res) => eval(req.query.a));\nfunction f(a: {'1' * 60}n) {{}}\n"
    assert hits_in({"a.ts": code}, "javascript")


def test_the_policy_reads_repeated_substitutions_and_escapes():
    assert not _only_filters("s!a!b! " * 60 + "unlink")
    assert not re.match(_QUOTED, '"' + "\\!" * 100)
    assert re.match(_QUOTED, "`C:\\`")[2] == "C:\\"


def test_unclosed_directives_keep_the_code_after_them():
    assert page_as_csharp("a.ashx", "<%@ A %>" + "<%@!" * 200_000 + "class A {}").endswith("class A {}")


@pytest.mark.parametrize("login", ["kim:word", "kim@acme:a/b", "@!" * 500_000], ids=["plain", "odd", "long"])
def test_a_git_url_loses_its_login(login):
    assert git_url_in(f"git+https://{login}@example.org/a.git#v1") == "git+https://example.org/a.git#v1"
    assert git_url_in(f"git+https://example.org/a.git{'@!' * 500_000}")
