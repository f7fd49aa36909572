"""Searches files of the working folder, and prints an outcome. Stdin has their paths, and any rules to use for ours."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from workers.contract.finding import Finding
from workers.contract.outcome import Omission, Outcome
from workers.contract.records import to_json
from workers.patterns.own_code import read_own_code
from workers.patterns.text import TextPack, main_pack


def search_files(
    paths: Iterable[str], documents: Sequence[Mapping[str, Any]] = (), utf8: Iterable[str] = ()
) -> Outcome:
    """`utf8` has those of the paths whose files are known to be UTF-8."""
    findings: list[Finding] = []
    pack, omitted = TextPack(documents) if documents else main_pack(), []
    paths, utf8 = tuple(filter(pack.rules_for, paths)), set(utf8)
    for path in paths:
        text = read_own_code(Path(), path, is_utf8=path in utf8)
        if isinstance(text, Omission):
            omitted.append(text)
        else:
            findings += pack.search(path, text)
    return Outcome(findings=tuple(findings), omitted=tuple(omitted), examined=paths)


if __name__ == "__main__":
    print(to_json(search_files(**json.load(sys.stdin))))
