"""The loader of users' rules. What it accepts must also run, so the file's examples are run too."""

import random
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Literal, get_origin

import yaml

from benchmarks.fuzz.mutations import as_toml, reshaped, spoiled
from benchmarks.fuzz.trial import Files, Trial
from sandbox.base.errors import UsageError
from sandbox.base.text import decode
from workers.contract.records import to_json
from workers.contract.rule_file import RuleFile, RuleKind
from workers.flow.models import RECORDS
from workers.scanners.rule_examples import flow_results, text_results
from workers.user_rules.bundled import bundled_files
from workers.user_rules.index import described
from workers.user_rules.reading import read_rules
from workers.user_rules.shapes import keys_of

_MOST_RECORDS = 3
# Values of the right type, which the checks of shape let through.
_TEXTS = ("", "a", "*", ".", "0", "9", "self", "last", "any", "**", "0.a", "1..", "=", "=0", "(?i)a", "(?P<a>a)", "²")
_VALUES = (*_TEXTS, *([text] for text in _TEXTS), *({text: "a"} for text in _TEXTS), -1, 0, 10**9)


def trials(files: Files, chance: random.Random) -> Iterator[Trial]:
    """Half are made of the samples, and half of a few records from one of our own files."""
    own = [file for file in bundled_files() if file.kind is not RuleKind.SURVEY]
    written = [(name, data) for name, data in files.items() if name.startswith("rules/")]
    while True:
        if chance.random() < 0.5:
            name, data = chance.choice(written)
            data = spoiled(name, data, chance)
        else:
            file = chance.choice(own)
            name, write = file.name, as_toml if file.kind is RuleKind.FLOW else yaml.safe_dump
            data = write(_spoiled_excerpt(file, chance)).encode(errors="backslashreplace")
        yield Trial(name, data, partial(_load, name, data, from_target=chance.random() < 0.2))


def _spoiled_excerpt(file: RuleFile, chance: random.Random) -> Any:
    excerpt = dict(file.document)
    for key in sorted(excerpt.keys() & {"rules", *RECORDS}):
        records = chance.sample(excerpt[key], min(len(excerpt[key]), _MOST_RECORDS))
        excerpt[key] = [one | {"id": f"my-{one['id']}"} if "id" in one else dict(one) for one in records]
    kinds = sorted(excerpt.keys() & RECORDS.keys() - {"example"})
    if not kinds or chance.random() < 0.4:
        return reshaped(excerpt, chance, _VALUES)
    kind = chance.choice(kinds)
    key, hint = chance.choice(list(keys_of(RECORDS[kind]).items()))
    usual = get_origin(hint) or hint
    wanted = {Sequence: list, Mapping: dict, Literal: str}.get(usual, usual)
    fitting = [value for value in _VALUES if type(value) is wanted] or [True, False]
    return excerpt | {kind: [record | {key: chance.choice(fitting)} for record in excerpt[kind]]}


def _load(name: str, data: bytes, *, from_target: bool) -> None:
    try:
        files = read_rules({name: decode(data)}, from_target=from_target)
    except UsageError:
        return
    to_json(files)
    list(described(files))
    list(text_results(files[0]) if files[0].kind is RuleKind.TEXT else flow_results(files, files))
