"""The manual against the code and against itself."""

import re
import shlex

from orchestrator.settings.table import Topic
from tests.support import reference
from tests.support.programs import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_reference_is_current():
    assert set(reference.TOPICS) == set(Topic) - {Topic.FILE_ONLY}
    assert reference.PAGE.read_text(encoding="utf-8") == reference.render(), "run `make reference`"


def test_the_readme_lists_every_page():
    listing = prose(README).partition("## Manual")[2]
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in listing] == []


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in (README, *PAGES):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
            destination = page.parent / path if path else page
            if not destination.exists() or (anchor and anchor not in anchors(destination)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_examples_use_only_commands_and_flags_that_exist():
    commands = dict(reference.commands())
    unknown = []
    for page in (README, *PAGES):
        for line in re.findall(r"(?m)^orchestrate [a-z][^#|>\n]*", page.read_text(encoding="utf-8")):
            words = shlex.split(line.removesuffix("\\"))
            command = commands.get(" ".join(words[:3])) or commands.get(" ".join(words[:2]))
            flags = {flag for param in command.params for flag in param.opts + param.secondary_opts} if command else ()
            if not command or any(word.partition("=")[0] not in flags for word in words if word.startswith("--")):
                unknown.append(f"{page.name}: {line}")
    assert unknown == []
