"""A JSON file that the user names, however a tool, a model or an editor saved it."""

import contextlib
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, file_or_stdin, read_user_text
from sandbox.base.text import without_padding

loads = partial(json.loads, strict=False)
"""Takes a tab or a line end inside a string as it stands."""


@contextlib.contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turn a parser's ValueError into a message that names the file."""
    try:
        yield
    except ValueError as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    except RecursionError as error:
        raise UsageError(f"cannot read {path}: it is nested too deeply; simplify it") from error


def read_json(path: Path, expected: str, *, limit: int = 16 * MEBIBYTE, parse: Callable[[str], Any] = loads) -> Any:
    """What is not JSON raises ValueError. `expected` tells the user what to give instead."""
    text = _unfenced(without_padding(read_user_text(path, limit=limit))).strip()
    if not text:
        raise ValueError(f"it is empty; check that the tool that wrote it finished, and {expected}")
    try:
        return parse(text)
    except json.JSONDecodeError as error:
        if text[0] not in "[{":
            raise ValueError(f"it is not JSON; {expected}") from error
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise ValueError(f"it is not valid JSON ({cause}); repair it or write it again") from error


def read_json_object(path: Path) -> dict[str, Any]:
    """`-` stands for stdin."""
    source, expected = file_or_stdin(path), "give an object, which begins with {"
    with errors_naming(source):
        if not isinstance(value := read_json(source, expected), dict):
            raise ValueError(f"it holds no JSON object; {expected}")
    return value


def _unfenced(text: str) -> str:
    """A model's answer is often saved with its Markdown fence."""
    bare = text.strip()
    is_fenced = bare.startswith("```") and bare.endswith("```")
    return bare.partition("\n")[2].rstrip("`") if is_fenced else text
