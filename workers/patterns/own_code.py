"""Reads the code that the project wrote."""

from pathlib import Path

from sandbox.base.files import read_regular
from sandbox.base.text import decode, with_unix_line_ends
from workers.contract.outcome import Omission, OmissionReason
from workers.contract.target import MAX_FILE_BYTES
from workers.patterns.foreign import why_foreign


def read_own_code(root: Path, path: str, *, is_utf8: bool = False) -> str | Omission:
    """The text of a file of the inventory, with `\\n` line ends, or why it is not to be searched.

    `is_utf8` is what the inventory found. To detect the encoding again would take longer than most searches do.
    """
    try:
        data = read_regular(f"{root}/{path}", MAX_FILE_BYTES)
    except OSError as error:
        return Omission(file=path, reason=OmissionReason.UNREADABLE, detail=error.strerror or "")
    text = data.decode(errors="replace") if is_utf8 else decode(data)
    if "\r" in text:
        text = with_unix_line_ends(text)
    if why := why_foreign(path, text):
        return Omission(file=path, reason=OmissionReason.VENDORED, detail=why)
    return text
