"""Reads a file of findings as JSON, however its tool or an editor saved it."""

import json
from pathlib import Path
from typing import Any

from sandbox.base.files import MEBIBYTE
from sandbox.base.json_files import loads, read_json

EXPECTED = "give SARIF 2.1.0, a JSON report of orchestrate, an array of findings or a saved kuang run"

_LARGEST_FILE = 512 * MEBIBYTE
_KUANG_MARKER = "--- JSON ---"


def read_document(path: Path) -> Any:
    """What is not JSON raises ValueError."""
    return read_json(path, EXPECTED, limit=_LARGEST_FILE, parse=_parse)


def _parse(text: str) -> Any:
    """JSON, the last JSON block of kuang's output, or JSON Lines."""
    try:
        return loads(text)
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
                entries.append(loads(line))
        except json.JSONDecodeError as error:
            if not entries:
                raise ValueError("more text follows its JSON; save each document in a file of its own") from error
            raise json.JSONDecodeError(error.msg, text, start + error.pos) from error
        start += len(line) + 1
    return entries
