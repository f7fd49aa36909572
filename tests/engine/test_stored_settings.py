"""A stored run keeps the settings that it ran with, whatever becomes of the defaults."""

import attrs

from orchestrator.engine.run import create_run
from orchestrator.engine.store import Store
from orchestrator.runs.notes import SETTINGS, settings_of
from orchestrator.settings.table import Settings
from workers.contract.finding import Severity


def stored(tmp_path, settings):
    store = Store(tmp_path / "state")
    store.prepare()
    return create_run(store, kind="audit", target="/t", notes={SETTINGS: settings}).load()


def test_every_setting_is_journalled(tmp_path):
    state = stored(tmp_path, Settings())
    assert state.notes[SETTINGS].keys() == attrs.fields_dict(Settings).keys()
    assert settings_of(state) == Settings()


def test_an_old_journal_keeps_the_released_defaults(tmp_path, monkeypatch):
    state = stored(tmp_path, {"max_turns": 7})
    changed = {"fail_on": Severity.NOTE, "strict": True, "exclude": ("docs",), "quorum": 2, "max_epochs": 9}
    fields = {
        name: attrs.field(default=value, type=attrs.fields_dict(Settings)[name].type) for name, value in changed.items()
    }
    monkeypatch.setattr(
        "orchestrator.runs.notes.Settings",
        attrs.make_class("Later", fields, (Settings,), frozen=True, slots=True, kw_only=True),
    )
    settings = settings_of(state)
    assert [getattr(settings, name) for name in (*changed, "max_turns")] == [Severity.BLOCKER, False, (), None, 3, 7]
