"""An entry is added, changed and removed in every layout that a configuration file may have."""

from datetime import date

import pytest

from orchestrator.settings.editing import with_entries
from orchestrator.settings.files import from_target_file

OLD = 'rule = "S608"  # ours\nreason = "constants"\n'
LAYOUTS = [
    ("orchestrate.toml", ""),
    ("orchestrate.toml", "# only a comment\n"),
    ("orchestrate.toml", 'exclude = [\n  "a/",  # why\n]\n'),
    ("orchestrate.toml", f"[[suppress]]\n{OLD}\n# the end\n"),
    ("orchestrate.toml", f"[[Suppress]]\n{OLD}"),
    (
        "orchestrate.toml",
        f'[[suppress]]\n{OLD}\n# a tool\n[[tool]]\nname = "x"\n\n[[suppress]]\ncwe = 89\nreason = "r"\n',
    ),
    ("orchestrate.toml", '[[suppress]]\ncwe = 89\nreason = """\n[[suppress]]\n# text\n"""\n'),
    ("orchestrate.toml", '[orchestrate]\nexclude = ["a/"]\n'),
    ("orchestrate.toml", 'suppress = [\n  {cwe = 89, reason = "r"},  # ours\n]\n'),
    ("pyproject.toml", '[tool.orchestrate]\nexclude = ["a/"]\n\n# Linting\n[tool.ruff]\nfix = true\n'),
    ("pyproject.toml", f'[[tool.orchestrate.suppress]]\n{OLD}\n[project]\nname = "x"\n\n[tool.orchestrate]\n'),
    ("pyproject.toml", '[tool]\norchestrate.exclude = ["a/"]\n\n[project]\nname = "x"\n'),
    ("pyproject.toml", "[tool.orchestrate]\nsuppress = []\n"),
]


def entries(name, text):
    return from_target_file(name, text.encode()).get("suppress", ())


@pytest.mark.parametrize(("name", "text"), LAYOUTS)
def test_taking_a_decision_back_restores_the_file(name, text):
    reason = 'A "quote", a \\, an ü,\n[[suppress]]\n# and more'
    first = {"id": "abc123", "as": "later", "reason": reason, "expires": date(2099, 1, 1), "owner": "kim"}
    added = with_entries(text, name, {"abc123": first, "def456": {"id": "def456", "reason": "r", "expires": None}})
    *old, new, _ = entries(name, added)
    assert tuple(old) == entries(name, text)
    assert (new.id, new.reason, new.expires) == ("abc123", reason, date(2099, 1, 1))

    changed = with_entries(added, name, {"abc123": {"as": "accepted", "expires": None}})
    *_, new, _ = entries(name, changed)
    assert (new.decision, new.expires, new.owner) == ("accepted", None, "kim")
    assert with_entries(changed, name, {"abc123": None, "def456": None}) == text


def test_a_changed_entry_keeps_its_comments_and_spellings():
    text = '# why\n[[suppress]]\nID = "abc123"  # the login\nuntil = 2099-01-01\nreason = "old"  # asked Kim\n'
    changed = with_entries(text, "orchestrate.toml", {"abc123": {"reason": "new", "expires": date(2099, 2, 2)}})
    assert changed == text.replace("old", "new").replace("01-01", "02-02")


def test_a_new_entry_stands_with_our_other_settings():
    text = "[tool.orchestrate]\n\n# Linting\n[tool.ruff]"
    assert with_entries(text, "pyproject.toml", {"abc123": {"id": "abc123"}}) == (
        '[tool.orchestrate]\n\n[[tool.orchestrate.suppress]]\nid = "abc123"\n\n# Linting\n[tool.ruff]'
    )
