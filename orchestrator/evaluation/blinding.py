"""The copy that a reviewer sees, which does not say what version it is. Every line keeps its number."""

import re
import shutil
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

from sandbox.base.files import MEBIBYTE

_LARGEST_TEXT = 4 * MEBIBYTE
_TELLS_HISTORY = re.compile(
    r"(?i)\.git|.+\.(?:dist|egg)-info|"
    r"(?:change(?:s|log)|history|news|release[-_ ]?notes|releases|upgrad(?:e|ing))[\w.-]*\.(?:md|rst|txt|adoc|rdoc)|"
    r"(?-i:CHANGE(?:S|LOG)|ChangeLog|HISTORY|NEWS|VERSION)"
)
_ADVISORY = re.compile(rb"(?:CVE|cve|PYSEC|RUSTSEC|GO)[-_][0-9]{4}[-_][0-9]{1,7}|(?:GHSA|ghsa)(?:-\w{4}){3}")
_DECLARED_VERSION = re.compile(
    rb"""(?i)(\b_*(?:app_?)?version(?:_info)?_*["']?[ \t]*(?:[:=]|:=|=>|>(?=\d))[ \t]*["'(]?v?)"""
    rb"[0-9]+((?:\.|, ?)[0-9]+){2,}"
)
_DIGITS = re.compile(rb"[0-9]+")


def make_blind_copy(original: Path, copy: Path, versions: Sequence[str], labelled: Collection[str]) -> None:
    """`versions` are the names of the releases to hide. The copy appears whole or not at all."""
    draft = copy.with_name(f".{copy.name}")
    shutil.rmtree(draft, ignore_errors=True)

    def left_out(folder: str, names: list[str]) -> list[str]:
        within = Path(folder).relative_to(original)
        return [name for name in names if _TELLS_HISTORY.fullmatch(name) and str(within / name) not in labelled]

    shutil.copytree(original, draft, symlinks=True, ignore=left_out, copy_function=partial(_copy, versions))
    draft.rename(copy)


def _copy(versions: Sequence[str], source: str, destination: str) -> None:
    if not (file := Path(source)).is_file():
        return
    if file.stat().st_size > _LARGEST_TEXT or b"\0" in (content := file.read_bytes()):
        shutil.copyfile(source, destination)
    else:
        Path(destination).write_bytes(masked(content, versions))


def masked(text: bytes, versions: Sequence[str]) -> bytes:
    """A number with one dot may be a constant, so it is hidden only on a line that speaks of a version."""
    text = _ADVISORY.sub(b"", text)
    if b"version" in text.lower():
        text = _DECLARED_VERSION.sub(lambda found: _DIGITS.sub(b"0", found[0]), text, count=1)
    for version in map(str.encode, versions):
        if version in text:
            context = rb"" if version.count(b".") > 1 else rb"(?i:version)[^\n]{0,12}?"
            pattern = rb"(%b)(?<![0-9.])%b(?!\.?[0-9])" % (context, re.escape(version))
            text = re.sub(pattern, rb"\g<1>0.0.0" if not context else rb"\g<1>0.0", text)
    return text
