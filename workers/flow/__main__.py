"""Runs one stage in the sandbox. Each reads a request and the user's models on stdin, and prints JSON Lines.

`summarise` is given each file's front end, its name in the target and the path to read it from. It prints a summary for
each, or an object that says why there is none. `link` is given the files that hold those summaries, the languages to
link, whether the project is a released package, and the attacks on patterns that an earlier link found. For each
language it prints the sinks whose values it could not trace, and its own attacks; each hit with its rule, so that the
supervisor need not read the rules; and the map without callers, which costs little once the project is linked. `map`
prints the map alone.
"""

import gc
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workers.flow.catalogue import Catalogue, catalogue_with
from workers.flow.languages import load_language
from workers.flow.summary import Summary, path_and_language

if TYPE_CHECKING:
    from workers.flow.linker.project import Project

_Catalogues = Callable[[str], Catalogue]
_DEEPEST_RECURSION = 3000
_MOST_LINES_LISTED = 10
_READ_IN_COPIES_TOO = ("python",)
_RULE_KEYS = ("title", "cwe", "severity", "explanation", "fix")


def _summaries(catalogues: _Catalogues, files: list[list[str]]) -> Iterator[object]:
    from workers.flow.ir import UnparsableError

    for front_end, name, path in files:
        try:
            yield from _summary(catalogues(front_end), front_end, name, path)
        except OSError as error:
            yield {"file": name, "reason": "unreadable", "detail": error.strerror or str(error)}
        except UnparsableError as error:
            yield {"file": name, "reason": "unparsable", "detail": str(error)}


def _summary(catalogue: Catalogue, front_end: str, name: str, path: str) -> Iterator[object]:
    from sandbox.base.files import MEBIBYTE, read_regular
    from workers.flow.summarise import summarise
    from workers.patterns.foreign import why_foreign

    data = read_regular(path, 10 * MEBIBYTE)
    if front_end not in _READ_IN_COPIES_TOO and (why := why_foreign(name, data.decode(errors="replace"))):
        yield {"file": name, "reason": "vendored", "detail": why}
        return
    summary = summarise(name, data, load_language(front_end), catalogue)
    yield summary
    if lines := summary.skipped:
        more = f" and {len(lines) - _MOST_LINES_LISTED} more" * (len(lines) > _MOST_LINES_LISTED)
        listed = ", ".join(map(str, lines[:_MOST_LINES_LISTED]))
        yield {"file": name, "reason": "unparsed_lines", "detail": f"line{'s' * (len(lines) > 1)} {listed}{more}"}


def _projects(
    catalogues: _Catalogues, paths: list[str], languages: Collection[str] | None = None
) -> Iterator["Project"]:
    from workers.flow.linker.project import Project

    lines: dict[str, list[bytes]] = defaultdict(list)
    for path in paths:
        for line in Path(path).read_bytes().splitlines():
            lines[path_and_language(line)[1]].append(line)
    for front_end in sorted(lines if languages is None else lines.keys() & languages):
        own = sorted(map(Summary._make, json.loads(b"[%b]" % b",".join(lines.pop(front_end)))))
        yield Project(own, load_language(front_end), catalogues(front_end))


def _link(
    catalogues: _Catalogues, paths: list[str], *, languages: list[str], is_package: bool, attacks: list[Any]
) -> Iterator[object]:
    from workers.flow.linker.hits import hits_and_untraced
    from workers.flow.linker.mapping import map_of
    from workers.flow.linker.regexes import Attacks

    for project in _projects(catalogues, paths, languages):
        language, known = project.language.name, Attacks(attacks)
        hits, untraced = hits_and_untraced(project, known, is_package=is_package)
        yield {"language": language, "untraced": untraced, "attacks": list(known.found.items())}
        for hit in hits:
            rule = project.catalogue.rules[hit.weakness]
            words = {key: getattr(rule, key) for key in _RULE_KEYS} | {"id": hit.rule}
            yield {"language": language, "hit": hit, "rule": words}
        yield from map_of(project, with_callers=False)


def _map(catalogues: _Catalogues, paths: list[str], *, with_callers: bool) -> Iterator[object]:
    from workers.flow.linker.mapping import map_of

    for project in _projects(catalogues, paths):
        yield from map_of(project, with_callers=with_callers)


_STAGES: dict[str, Callable[..., Iterator[object]]] = {"summarise": _summaries, "link": _link, "map": _map}


def run_stage(name: str, request: dict[str, Any], added: list[Any]) -> Iterator[str]:
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    return map(encode, _STAGES[name](cache(partial(catalogue_with, added=added)), **request))


def main() -> None:
    # Trees are built and dropped whole, and the collector would walk each of them many times over.
    gc.disable()
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    for line in run_stage(sys.argv[1], *json.load(sys.stdin)):
        print(line)


if __name__ == "__main__":
    main()
