"""Runs one stage in the sandbox. Both read JSON on stdin and print JSON Lines.

`summarise` is given pairs of a file's name in the target and the path to read it from. It prints a summary for each,
or an object that says why there is none. `link` is given the files that hold those summaries, and whether the project
is a released package. It prints each hit with its rule, which spares the supervisor reading the rules too.
"""

import gc
import json
import sys
from collections.abc import Iterator
from pathlib import Path

_DEEPEST_RECURSION = 3000
_FILES_PER_COLLECTION = 20
_RULE_KEYS = ("id", "title", "cwe", "severity", "explanation", "fix")


def _summaries(files: list[list[str]]) -> Iterator[object]:
    from sandbox.base.files import MEBIBYTE, read_regular
    from sandbox.base.text import decode
    from workers.flow.parsing import UnparsableError
    from workers.flow.summarise import summarise
    from workers.formats.notebook import NotebookError, is_notebook, python_source

    for count, (name, path) in enumerate(files, 1):
        try:
            data = read_regular(path, 10 * MEBIBYTE)
            yield summarise(name, python_source(decode(data)).encode() if is_notebook(name) else data)
        except OSError as error:
            yield {"file": name, "reason": "unreadable", "detail": error.strerror or str(error)}
        except (UnparsableError, NotebookError) as error:
            yield {"file": name, "reason": "unparsable", "detail": str(error)}
        if count % _FILES_PER_COLLECTION == 0:
            gc.collect(0)


def _hits(paths: list[str], *, is_package: bool) -> Iterator[object]:
    from workers.flow.catalogue import load_catalogue
    from workers.flow.link import link

    rules = {rule["id"]: {key: rule[key] for key in _RULE_KEYS} for rule in load_catalogue().rules}
    summaries = (json.loads(line) for path in paths for line in Path(path).read_bytes().splitlines())
    for hit in link(summaries, is_package=is_package):
        yield hit, rules[hit.rule]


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
