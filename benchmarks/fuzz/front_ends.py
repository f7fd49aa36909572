"""A front end, with its templates and manifests, and then the walker and the linker."""

import json
import random
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from benchmarks.fuzz.mutations import spoiled
from benchmarks.fuzz.trial import Files, Trial, evenly
from workers.contract.languages import language_of
from workers.flow.catalogue import load_catalogue
from workers.flow.ir import UnparsableError
from workers.flow.languages import front_ends_for, load_language
from workers.flow.linker.hits import hits_in
from workers.flow.linker.mapping import map_of
from workers.flow.linker.project import Project
from workers.flow.summarise import summarise
from workers.flow.summary import Summary


def trials(name: str, files: Files, chance: random.Random) -> Iterator[Trial]:
    """Half are made of the models' own examples. Each has a sound example beside it, to be linked with."""
    usual = load_language(name).example
    examples = [
        (one.file or usual, code.encode())
        for one in load_catalogue(name).examples
        for code in (*one.must_match, *one.must_not_match)
    ]
    others = evenly(files, lambda path: name in front_ends_for(path, language_of(path)) and _kind(path), chance)
    while True:
        path, code = chance.choice(examples) if chance.random() < 0.5 else next(others)
        beside, donor = chance.choice(examples)
        data = spoiled(path, code, chance, donor)
        yield Trial(path, data, partial(_analyse, name, {f"shop/{beside}": donor, path: data}))


def _kind(path: str) -> str:
    return "".join(PurePosixPath(path).suffixes[-1:]) + "blade" * (".blade." in path) or path


def _analyse(name: str, files: Files) -> None:
    language, catalogue, summaries = load_language(name), load_catalogue(name), []
    for path, data in sorted(files.items()):
        with suppress(UnparsableError):
            summaries.append(Summary(*json.loads(json.dumps(summarise(path, data, language, catalogue)))))
    project = Project(summaries, language, catalogue)
    json.dumps([hits_in(project), list(map_of(project, with_callers=True))])
