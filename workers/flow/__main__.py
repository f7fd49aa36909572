"""Runs one stage in the sandbox. Both read JSON on stdin and print JSON Lines.

`summarise` is given each file's front end, its name in the target and the path to read it from. It prints a summary for
each, or an object that says why there is none. `link` is given the files that hold those summaries, and whether the
project is a released package. It prints each hit with its rule, so that the supervisor need not read the rules.
"""

import gc
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from workers.flow.catalogue import load_catalogue
from workers.flow.languages import load_language
from workers.flow.summary import Summary

_DEEPEST_RECURSION = 3000
_FILES_PER_COLLECTION = 20
_RULE_KEYS = ("title", "cwe", "severity", "explanation", "fix")


def _summaries(files: list[list[str]]) -> Iterator[object]:
    from sandbox.base.files import MEBIBYTE, read_regular
    from workers.flow.ir import UnparsableError
    from workers.flow.summarise import summarise

    for count, (front_end, name, path) in enumerate(files, 1):
        try:
            yield summarise(
                name, read_regular(path, 10 * MEBIBYTE), load_language(front_end), load_catalogue(front_end)
            )
        except OSError as error:
            yield {"file": name, "reason": "unreadable", "detail": error.strerror or str(error)}
        except UnparsableError as error:
            yield {"file": name, "reason": "unparsable", "detail": str(error)}
        if count % _FILES_PER_COLLECTION == 0:
            gc.collect(0)


def _hits(paths: list[str], *, is_package: bool) -> Iterator[object]:
    from workers.flow.linker.hits import hits_in
    from workers.flow.linker.project import Project

    summaries = sorted(Summary(*json.loads(line)) for path in paths for line in Path(path).read_bytes().splitlines())
    for front_end in sorted({summary.language for summary in summaries}):
        catalogue = load_catalogue(front_end)
        project = Project([one for one in summaries if one.language == front_end], load_language(front_end), catalogue)
        for hit in hits_in(project, is_package=is_package):
            rule = catalogue.rules[hit.weakness]
            yield hit, {key: getattr(rule, key) for key in _RULE_KEYS} | {"id": hit.rule}


def main() -> None:
    # Trees are built and dropped whole, and the collector would walk each of them many times over.
    gc.disable()
    sys.setrecursionlimit(_DEEPEST_RECURSION)
    request = json.load(sys.stdin)
    for record in _summaries(request) if sys.argv[1] == "summarise" else _hits(**request):
        print(json.dumps(record, separators=(",", ":")))
    # Otherwise the interpreter would collect everything once more on its way out.
    gc.freeze()


if __name__ == "__main__":
    main()
