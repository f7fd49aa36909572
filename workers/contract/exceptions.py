"""Exceptions that nobody planned for, such as those of a caller's own agent, scanner or listener."""

import errno

from sandbox.base.text import one_line
from sandbox.redaction import redact

_STORAGE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)
# Redaction sees more than is shown, so that the cut cannot make a secret unrecognisable.
_CHARACTERS_READ, _CHARACTERS_SHOWN = 5000, 300


def first_leaf(error: BaseException) -> BaseException:
    return first_leaf(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def is_storage_error(error: BaseException) -> bool:
    """A full or failing disk, which ends the run instead of one job."""
    return isinstance(leaf := first_leaf(error), OSError) and leaf.errno in _STORAGE_ERRORS


def described(error: BaseException) -> str:
    leaf = first_leaf(error)
    message = one_line(redact(str(leaf)[:_CHARACTERS_READ]), _CHARACTERS_SHOWN)
    return f"{type(leaf).__name__}: {message}".removesuffix(": ")
