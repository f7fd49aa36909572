"""The edits that an agent replies with. Text is the one thing that every agent can hand back."""

import re
from collections.abc import Sequence
from pathlib import Path

from orchestrator.fix.patch import Changes, PatchError, change_to, lines_of, read, text_of
from sandbox.base.text import with_unix_line_ends
from sandbox.redaction import MASK

FORMAT = f"""\
The `fix` of the issue, in `fixes`, is the patch: one or more blocks like this one.

path/from/the/top.py
<<<<<<< SEARCH
whole lines, copied exactly from the file, that stand there only once
=======
the lines that take their place
>>>>>>> REPLACE

To create a file, leave its SEARCH empty. Blocks are applied in order. {MASK} in a SEARCH stands for any value, so never
spell a secret out. If no change to the code can remove the fault, give no `fix`, and say why in `summary`."""

_OPENER = re.compile(r"(?m)^<{7} SEARCH")
_BLOCK = re.compile(
    r"(?m)^(?P<path>.+)\n(?:```.*\n)?<{7} SEARCH *\n(?P<old>(?s:.*?))^={7} *\n(?P<new>(?s:.*?))^>{7} REPLACE"
)


def changes_from(reply: str, root: Path) -> Changes:
    reply = with_unix_line_ends(reply)
    blocks = list(_BLOCK.finditer(reply))
    if not blocks or len(blocks) != len(_OPENER.findall(reply)):
        raise PatchError("it is not made of whole SEARCH and REPLACE blocks, each under the path of its file")
    texts: dict[str, str] = {}
    for block in blocks:
        path = block["path"].strip(" `").removeprefix("./")
        text = texts[path] if path in texts else text_of(read(root, path))
        texts[path] = _edited(path, text, block["old"].split("\n")[:-1], block["new"].split("\n")[:-1])
    if any(f"{path}/".startswith(f"{other}/") for path in texts for other in texts if other != path):
        raise PatchError("it uses one path both for a file and for a folder")
    changes = (change_to(root, path, text) for path, text in sorted(texts.items()))
    if not (made := tuple(change for change in changes if change.splices)):
        raise PatchError("it changes nothing")
    return made


def _edited(path: str, text: str, old: Sequence[str], new: Sequence[str]) -> str:
    """The file keeps its line ends, its byte-order mark, and the values that were masked in the reply."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    lines = lines_of(text.removeprefix(mark))
    start = _place(path, lines, old)
    found, ending = lines[start : start + len(old)], "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    masked = {line: real.rstrip("\r\n") for line, real in zip(old, found, strict=True) if MASK in line}
    if any(MASK in line and line not in masked for line in new):
        raise PatchError(f"what it writes to {path} looks like a secret; read the value from the environment")
    written = "".join(masked.get(line, line) + ending for line in new)
    if found and not found[-1].endswith("\n"):
        written = written.removesuffix(ending)
    return "".join([mark, *lines[:start], written, *lines[start + len(old) :]])


def _place(path: str, lines: Sequence[str], old: Sequence[str]) -> int:
    if not old:
        if lines:
            raise PatchError(f"{path} exists already, so its SEARCH must not be empty")
        return 0
    wanted = [re.compile(".*".join(map(re.escape, _around_masks(line.rstrip())))) for line in old]
    starts = [
        start
        for start in range(len(lines) - len(old) + 1)
        if all(pattern.fullmatch(lines[start + offset].rstrip()) for offset, pattern in enumerate(wanted))
    ]
    if len(starts) != 1:
        how = f"{len(starts)} times; add lines around it" if starts else "nowhere; copy whole lines exactly"
        raise PatchError(f"the SEARCH that begins {old[0].strip()!r:.100} stands in {path} {how}")
    return starts[0]


def _around_masks(line: str) -> list[str]:
    """One wildcard covers all of a line's masks, so that matching stays linear."""
    first, *rest = line.split(MASK)
    return [first, *rest[-1:]]
