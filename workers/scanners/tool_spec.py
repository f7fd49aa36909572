"""A program that the user has added to a phase."""

from attrs import frozen


@frozen(kw_only=True)
class ToolSpec:
    name: str
    phase: int
    command: tuple[str, ...]
    folder: str = "."
    """What relative paths in the command start from."""
    exit_codes: tuple[int, ...] = ()
    format: str = "sarif"
    """Or `junit` or `lcov`, in a phase that runs the target's code."""
    languages: tuple[str, ...] = ()
    """Those in which it analyses every file. Many programs do not list the files in which they found nothing."""
