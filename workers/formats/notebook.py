"""The code of a Jupyter notebook, as a module whose line numbers are those of the `.ipynb` file."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sandbox.base.text import source_lines, with_unix_line_ends

_STRING = re.compile(r'"((?>(?:[^"\\]|\\.)*))("(?:\s*+:)?)?|\n')
# A cell that begins with any other `%%` magic is in another language.
_FOREIGN_CELL = re.compile(r"\s*%%(?!(?:time|timeit|capture|prun|python3?)\b)")
# Alone in its cell, a magic needs no `%`.
_BARE_MAGIC = re.compile(r"\s*+(?:pip3?|conda|mamba|cd|ls|cat|mkdir|rm|cp|mv|matplotlib|load_ext) ++[^=(\n].*+\s*+\Z")
_TIMED = re.compile(r"^(\s*)%time(?:it)? +(?!-)")
_MAGIC = re.compile(r"^(\s*+(?:[\w, ]++=\s*+)?)(?:%{1,2}[A-Za-z]|!(?!=)|\?|[\w.]+\?+$).*")


class NotebookError(ValueError):
    """The text is not a notebook."""


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def language_and_lines(text: str) -> tuple[str, int]:
    """Outputs and prose are not lines of code. In a broken notebook, any line may be."""
    try:
        return _kernel_language(text), sum(map(bool, source_lines(python_source(text))))
    except NotebookError:
        return "python", len(source_lines(text))


def _kernel_language(text: str) -> str:
    """Python, unless the notebook names another."""
    try:
        metadata = json.loads(text)["metadata"]
        name = metadata.get("language_info", {}).get("name") or metadata["kernelspec"]["language"]
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return "python"
    named = re.match(r"[a-z+#-]{1,20}", str(name).lower())
    return named[0] if named and "python" not in named[0] else "python"


def python_source(text: str) -> str:
    """The code cells, without IPython's magics, among blank lines. Raises `NotebookError`.

    Jupyter saves each line of code on a line of its own. Where another program put several on one, they run on below.
    """
    module: list[str] = []
    try:
        # The search for strings takes linear time only in valid JSON.
        json.loads(text)
        for cell in _code_cells(json.loads(_with_line_numbers(text))):
            for number, line in _without_magics(_numbered_lines(cell)):
                module += [""] * (number - 1 - len(module))
                module.append(line)
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise NotebookError(f"not a notebook ({type(error).__name__}: {error})") from error
    # JSON can spell half of a surrogate pair, which no parser of source takes.
    return "\n".join([*module, ""]).encode(errors="replace").decode()


def _with_line_numbers(text: str) -> str:
    """The same JSON, with `<line>:` at the start of each string that is not a key."""
    number = 1

    def numbered(token: re.Match[str]) -> str:
        nonlocal number
        number += token[0].count("\n")
        return f'"{number}:{token[1]}"' if token[2] == '"' else token[0]

    return _STRING.sub(numbered, with_unix_line_ends(text))


def _code_cells(notebook: Any) -> Iterator[list[str]]:
    """Before version 4 of the format, cells were in worksheets, and their code was called `input`."""
    for sheet in notebook.get("worksheets") or [notebook]:
        for cell in sheet["cells"]:
            if cell["cell_type"].endswith(":code"):
                source = cell["source"] if "source" in cell else cell["input"]
                yield [source] if isinstance(source, str) else source


def _numbered_lines(pieces: list[str]) -> list[tuple[int, str]]:
    """A cell's code is its pieces joined, wherever they were cut."""
    code = "".join(piece.partition(":")[2] for piece in pieces)
    first = int(pieces[0].partition(":")[0]) if pieces else 0
    return list(enumerate(source_lines(code), first)) if code else []


def _without_magics(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    cell = "\n".join(line for _, line in lines)
    if _FOREIGN_CELL.match(cell) or _BARE_MAGIC.match(cell):
        return
    continued = False
    for number, line in lines:
        code, is_magic = ("", 1) if continued else _MAGIC.subn(r"\1...", _TIMED.sub(r"\1", line))
        continued = bool(is_magic) and line.endswith("\\")
        yield number, code
