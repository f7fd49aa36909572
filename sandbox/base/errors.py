"""The error that is the user's to fix. It lives in the lowest layer so that every layer can raise it."""


class UsageError(Exception):
    """Bad usage or input. The message is one line that names the cause and the fix; the exit code is 2."""
