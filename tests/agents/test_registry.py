"""Making an agent from the user's options."""

import pytest

from orchestrator.review.setup import agent_for, code_bytes
from orchestrator.runs.session import Extensions
from orchestrator.settings.table import Settings
from sandbox.base.errors import UsageError
from workers.agents.contract import AgentOptions
from workers.agents.registry import make_agent


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        (AgentOptions("command"), "--agent-command"),
        (AgentOptions("command", command="echo 'open"), "quote it"),
        (AgentOptions("command", command="true", input_price=1), "--output-price"),
        (AgentOptions("clod"), "claude, codex, api, command"),
        (AgentOptions("api"), "--base-url"),
        (AgentOptions("api", base_url="https://models.example/v1"), "--allow-host models.example"),
    ],
)
def test_bad_usage_names_the_fix(options, fix):
    with pytest.raises(UsageError, match=fix):
        make_agent(options)


def test_another_package_can_add_an_agent(tmp_path, monkeypatch):
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1\n")
    points = "[orchestrate.agents]\nmine = tests.agents.bench:Saying\n"
    (tmp_path / "extra-1.dist-info" / "entry_points.txt").write_text(points)
    monkeypatch.syspath_prepend(tmp_path)
    assert make_agent(AgentOptions("mine")).answers == (AgentOptions("mine"),)


def test_broken_settings_of_an_agent_are_named(private_home):
    for name, file in (("claude", "settings.json"), ("codex", "config.toml")):
        (private_home / f".{name}").mkdir()
        (private_home / f".{name}" / file).write_text('{"model": "x",}')
        with pytest.raises(UsageError, match=file):
            make_agent(AgentOptions(name))


@pytest.mark.parametrize(
    ("given", "size"),
    [({"model": "small"}, 200_000), ({"model": "gpt-4"}, 10_836), ({"model": "gpt-5", "context_tokens": 4096}, 3668)],
)
def test_code_is_fitted_to_a_context_that_is_listed_or_given(given, size):
    settings = Settings(agent="api", base_url="http://localhost:11434", **given)
    assert code_bytes(agent_for(settings, Extensions()), settings, 200_000) == size
