"""Reads a file of findings as JSON, however its tool or an editor saved it."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE, read_user_text
from sandbox.base.text import unfenced, without_padding

EXPECTED = "give SARIF 2.1.0, a JSON report of orchestrate, an array of findings or a saved kuang run"

_LARGEST_FILE = 512 * MEBIBYTE
_KUANG_MARKER = "--- JSON ---"


@contextlib.contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turn a parser's ValueError into a message that names the file."""
    try:
        yield
    except ValueError as error:
        raise UsageError(f"cannot read {path}: {error}") from error
    except RecursionError as error:
        raise UsageError(f"cannot read {path}: it is nested too deeply; {EXPECTED}") from error


def read_document(path: Path) -> Any:
    """What is not JSON raises ValueError."""
    text = unfenced(without_padding(read_user_text(path, limit=_LARGEST_FILE))).strip()
    if not text:
        raise ValueError("it is empty; check that the tool that wrote it finished, and write [] for no findings")
    try:
        return _parse(text)
    except json.JSONDecodeError as error:
        if text[0] not in "[{":
            raise ValueError(f"it is not JSON; {EXPECTED}") from error
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise ValueError(f"it is not valid JSON ({cause}); repair it or write it again") from error


def _parse(text: str) -> Any:
    """JSON, the last JSON block of kuang's output, or JSON Lines."""
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        _, marker, block = f"\n{text}".rpartition(f"\n{_KUANG_MARKER}")
        if marker:
            document, _ = json.JSONDecoder(strict=False).raw_decode(block.strip())
            return document
        if error.msg == "Extra data" and text[0] == "{":
            return _parse_lines(text)
        raise


def _parse_lines(text: str) -> list[Any]:
    entries = []
    start = 0
    for line in text.split("\n"):
        try:
            if line.strip():
                entries.append(json.loads(line, strict=False))
        except json.JSONDecodeError as error:
            if not entries:
                raise ValueError("more text follows its JSON; save each document in a file of its own") from error
            raise json.JSONDecodeError(error.msg, text, start + error.pos) from error
        start += len(line) + 1
    return entries
