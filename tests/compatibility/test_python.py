import re

from tests.support.programs import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as in Debian 12, matches `(?:x)*+` wrongly. `(?>(?:x)*)` means the same and works."""
    packages = ("orchestrator", "workers", "sandbox", "skills_index")
    sources = [
        file for name in packages for file in (ROOT / name).rglob("*") if file.suffix in (".py", ".toml", ".yml")
    ]
    assert [file for file in sources if POSSESSIVE_GROUP.search(file.read_text())] == []
