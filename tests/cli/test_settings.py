"""Flags, variables and files: what each may say, and which wins."""

from datetime import timedelta

import platformdirs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.settings.files import MAX_FILE_BYTES
from orchestrator.settings.layers import from_flags, load_settings
from orchestrator.settings.table import SPECS, Settings
from orchestrator.settings.values import UNLIMITED
from sandbox.base.errors import UsageError
from tests.support.repos import write_files
from workers.contract.records import converter


def test_each_layer_beats_the_ones_below_and_excludes_add_up(tmp_path, monkeypatch):
    user = 'jobs = 1\ntimeout = 1\nmodel = "user"\nmax-turns = 1\nexclude = ["u"]'
    write_files(platformdirs.user_config_path("orchestrate"), {"orchestrate.toml": user})
    write_files(tmp_path, {"c.toml": 'jobs = 2\ntimeout = 2\nmodel = "config"', "t/orchestrate.toml": 'exclude = "t"'})
    monkeypatch.setenv("ORCHESTRATE_JOBS", "3")
    monkeypatch.setenv("ORCHESTRATE_TIMEOUT", "3")
    settings = load_settings({"jobs": 4, "config": tmp_path / "c.toml", "exclude": ["f"]}, tmp_path / "t")
    assert (settings.jobs, settings.timeout, settings.model, settings.max_turns) == (4, 3, "config", 1)
    assert settings.exclude == ("u", "t", "f")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_windows_saves_it_with_paths_relative_to_itself(tmp_path, encoding):
    text = '# caf\xe9\r\n[tool.orchestrate]\r\nFail_On = "non-blocking"\r\nskill-root = ["skills"]\r\n'
    settings = load_settings({"config": write_files(tmp_path, {"c.toml": text.encode(encoding)}) / "c.toml"})
    assert (settings.fail_on.value, settings.skill_root) == ("NON_BLOCKING", (str(tmp_path / "skills"),))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time-out = 5", "did you mean timeout"),
        ("jobs = -1", "jobs takes a whole number above 0, not -1"),
        ("jobs = ", "not valid TOML.*line 1|not valid TOML.*end of document"),
        ("```toml\njobs = 1\n```", "not valid TOML.* it has ``` lines"),
        ("jobs =\N{NO-BREAK SPACE}1", "not valid TOML.* it has no-break spaces"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("[[suppress]]\nrule = 'S301'", "no reason"),
        ("jobs = 1\n[tool.orchestrate]\nstrict = true", "sets jobs outside its"),
        ("state-dir = 'state'", "use --state-dir or ORCHESTRATE_STATE_DIR"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        load_settings({"config": write_files(tmp_path, {"c.toml": text}) / "c.toml"})


def test_a_targets_broken_file_names_the_way_round_but_a_foreign_pyproject_is_not_ours_to_judge(tmp_path):
    assert load_settings({}, write_files(tmp_path, {"pyproject.toml": "[broken"})) == load_settings({})
    with pytest.raises(UsageError, match="--no-target-config"):
        load_settings({}, write_files(tmp_path, {"orchestrate.toml": "[broken"}))


@pytest.mark.parametrize(
    ("name", "given_as", "value"),
    [
        ("token_budget", "2M", 2e6),
        ("token_budget", "1,500,000", 1.5e6),
        ("token_budget", "none", UNLIMITED),
        ("cost_budget", "$2.50", 2.5),
        ("timeout", "10m", 600),
        ("timeout", timedelta(minutes=2), 120),
    ],
)
def test_quantities_are_read_as_people_write_them(name, given_as, value):
    assert from_flags({name: given_as}) == {name: value}


@pytest.mark.parametrize("amount", ["2,50", "-1", "nan", ""])
def test_an_ambiguous_amount_is_refused(amount):
    with pytest.raises(UsageError, match="--cost-budget takes US dollars"):
        from_flags({"cost_budget": amount})


scalars = st.booleans() | st.integers() | st.floats() | st.text(max_size=8)


@given(st.sampled_from(sorted(SPECS)), scalars | st.lists(scalars | st.dictionaries(st.text(max_size=6), scalars)))
def test_any_value_is_refused_clearly_or_survives_the_journal(name, value):
    try:
        settings = Settings(**from_flags({name: value}))
    except UsageError:
        return
    assert converter.structure(converter.unstructure(settings), Settings) == settings


def test_a_command_asks_for_its_agent_only_as_a_flag(monkeypatch):
    assert load_settings({"agent_command": "reviewer"}).agent == "command"
    monkeypatch.setenv("ORCHESTRATE_AGENT_COMMAND", "reviewer")
    assert load_settings({}).agent is None


def test_a_command_in_a_file_is_found_beside_the_file_and_not_in_the_working_folder(tmp_path, monkeypatch):
    write_files(tmp_path, {"mine/c.toml": 'agent-command = "./review.sh"', "target/review.sh": "exit 1"})
    monkeypatch.chdir(tmp_path / "target")
    assert load_settings({"config": "../mine/c.toml"}).agent_command == str(tmp_path / "mine/review.sh")


def test_a_targets_file_that_cannot_be_read_is_not_ignored_in_silence(tmp_path):
    write_files(tmp_path, {"orchestrate.toml": 'exclude = ["*"]\n' + "#" * MAX_FILE_BYTES})
    settings = load_settings({}, tmp_path)
    assert settings.exclude == ()
    assert "larger than the limit" in settings.notices[0]


def test_a_variable_lists_paths_as_path_does(monkeypatch):
    monkeypatch.setenv("ORCHESTRATE_SKILL_ROOT", "/one:/two:")
    assert load_settings({}).skill_root == ("/one", "/two")
