"""A JSON object that the user names on the command line."""

import json
from pathlib import Path
from typing import Any

from sandbox.base.errors import UsageError
from sandbox.base.files import file_or_stdin, read_user_text
from sandbox.base.text import unfenced, without_padding


def read_json_object(path: Path) -> dict[str, Any]:
    """`-` stands for stdin."""
    source = file_or_stdin(path)
    try:
        value = json.loads(unfenced(without_padding(read_user_text(source))))
    except json.JSONDecodeError as error:
        raise UsageError(f"{source} is not JSON: {error.msg} on line {error.lineno}; correct it") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} holds a number or a nesting too large to read; simplify it") from error
    if not isinstance(value, dict):
        raise UsageError(f"{source} holds no JSON object; it must begin with {{")
    return value
