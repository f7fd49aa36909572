"""Which tool rules are accepted, and what they permit."""

import pytest

from sandbox.base.errors import UsageError
from workers.agents.contract import ToolGrants


@pytest.mark.parametrize(
    "rule",
    [
        *("Bash", "bash", "Read,Bash", "Read Bash", "Bash()", "Bash(*)", "Bash(:*)", "Bash( * )", "Bash(*:*)", "*"),
        *("Bash(* --help)", "Bash(b*)", "Bash(sh:*)", "Bash(bash -c *)", "Bash(/bin/*)", "Bash(/usr/bin/env:*)"),
        *("Bash(python3:*)", "Bash(python -c:*)", "Bash(uv run:*)", "Bash(timeout 5 *)", "Bash(ls; *)", "Bash(A=1 *)"),
    ],
)
def test_a_grant_of_every_command_is_refused(rule):
    with pytest.raises(UsageError, match="run anything"):
        ToolGrants((rule,)).checked()


@pytest.mark.parametrize(
    "rule",
    ["Bash(pytest:*)", "Bash(pytest*)", "Bash(python -m pytest *)", "Bash(uv run pytest:*)", "Bash(make)", "Edit"],
)
def test_a_named_command_is_granted_in_a_copy(rule):
    grants = ToolGrants((rule,)).checked()
    assert (grants.allow, grants.may_write) == ((rule,), True)


@pytest.mark.parametrize("mode", ["bypassPermissions", "bypasspermissions", "auto"])
def test_a_mode_that_lifts_the_checks_is_refused(mode):
    with pytest.raises(UsageError, match="--permission-mode"):
        ToolGrants(permission_mode=mode).checked()


@pytest.mark.parametrize("rule", ["Bash(pytest:*", "Bash(a)Bash", "--bare"])
def test_a_malformed_rule_is_an_error(rule):
    with pytest.raises(UsageError, match="not a tool rule"):
        ToolGrants((rule,)).checked()


def test_lists_are_split_and_a_denial_wins():
    grants = ToolGrants(("Bash(git log:*), Bash(git diff:*) WebFetch",), ("grep", "Bash(git log -p:*)")).checked()
    assert grants.tools == ("Read", "Glob", "Bash", "WebFetch")
    commands = ["git log", "git diff a b", "git log -p", "git logs", "git push"]
    assert [grants.permits("Bash", command) for command in commands] == [True, True, False, False, False]
    assert not ToolGrants(("Bash(ls:*)",), ("Bash",)).may_write
