"""Runs one stage in the sandbox. Each reads a request and the user's models on stdin, and prints JSON Lines.

`summarise` is given each file's front end, its name in the target and the path to read it from. It prints a summary for
each, or an object that says why there is none. `link` is given the files that hold those summaries, and whether the
project is a released package. It prints each hit with its rule, so that the supervisor need not read the rules; the
sinks whose values it could not trace; and the map without callers, which costs little once the project is linked.
`map` prints the map alone.
"""

import gc
import json
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from workers.flow.catalogue import Catalogue, catalogue_with
from workers.flow.languages import load_language
from workers.flow.summary import Summary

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


def _projects(catalogues: _Catalogues, paths: list[str]) -> Iterator["Project"]:
    from workers.flow.linker.project import Project

    summaries = sorted(Summary(*json.loads(line)) for path in paths for line in Path(path).read_bytes().splitlines())
    for front_end in sorted({summary.language for summary in summaries}):
        own = [summary for summary in summaries if summary.language == front_end]
        yield Project(own, load_language(front_end), catalogues(front_end))


def _link(catalogues: _Catalogues, paths: list[str], *, is_package: bool) -> Iterator[object]:
    from workers.flow.linker.hits import hits_and_untraced
    from workers.flow.linker.mapping import map_of

    for project in _projects(catalogues, paths):
        hits, untraced = hits_and_untraced(project, is_package=is_package)
        yield {"untraced": untraced}
        for hit in hits:
            rule = project.catalogue.rules[hit.weakness]
            yield {"hit": hit, "rule": {key: getattr(rule, key) for key in _RULE_KEYS} | {"id": hit.rule}}
        yield from map_of(project, with_callers=False)


def _map(catalogues: _Catalogues, paths: list[str], *, with_callers: bool) -> Iterator[object]:
    from workers.flow.linker.mapping import map_of

    for project in _projects(catalogues, paths):
        yield from map_of(project, with_callers=with_callers)


_STAGES: dict[str, Callable[..., Iterator[object]]] = {"summarise": _summaries, "link": _link, "map": _map}


def main() -> None:
    # Trees are built and dropped whole, and the collector would walk each of them many times over.
    gc.disable()
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    request, added = json.load(sys.stdin)
    catalogues = cache(partial(catalogue_with, added=added))
    for record in _STAGES[sys.argv[1]](catalogues, **request):
        print(json.dumps(record, separators=(",", ":")))
    # Otherwise the interpreter would collect everything once more on its way out.
    gc.freeze()


if __name__ == "__main__":
    main()
