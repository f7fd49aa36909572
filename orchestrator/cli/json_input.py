"""A JSON object that the user names on the command line."""

import json
from pathlib import Path
from typing import Any

from sandbox.errors import UsageError
from sandbox.files import read_user_text


def read_json_object(path: Path) -> dict[str, Any]:
    """`-` stands for stdin."""
    source = Path("/dev/stdin") if str(path) == "-" else path
    try:
        value = json.loads(_unfenced(read_user_text(source)))
    except json.JSONDecodeError as error:
        raise UsageError(f"{source} is not JSON: {error.msg} on line {error.lineno}; correct it") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{source} holds a number or a nesting too large to read; simplify it") from error
    if not isinstance(value, dict):
        raise UsageError(f"{source} holds no JSON object; it must begin with {{")
    return value


def _unfenced(text: str) -> str:
    """A model's answer is often saved with its Markdown fence."""
    fenced = text.lstrip().startswith("```")
    return text.strip().partition("\n")[2].removesuffix("```") if fenced else text
