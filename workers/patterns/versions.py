"""Searches old versions of files, and prints an outcome. Stdin has the rules, and the copy of each `<index>/<path>`."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from workers.contract.finding import Finding
from workers.contract.outcome import Outcome
from workers.contract.records import to_json
from workers.patterns.foreign import why_foreign
from workers.patterns.text import TextPack


def search_versions(copies: Mapping[str, str], documents: Sequence[Mapping[str, Any]]) -> Outcome:
    findings: list[Finding] = []
    pack = TextPack(documents)
    for name, copy in copies.items():
        path = name.partition("/")[2]
        if pack.rules_for(path) and not why_foreign(path, text := Path(copy).read_text(encoding="utf-8")):
            findings += [evolve(finding, file=name) for finding in pack.search(path, text)]
    return Outcome(findings=tuple(findings))


if __name__ == "__main__":
    print(to_json(search_versions(**json.load(sys.stdin))))
