"""What a finding about a known vulnerability says of the package that has it."""

import enum

from attrs import frozen


class Use(enum.StrEnum):
    """How the project uses the affected code, the most pressing first."""

    CALLED = "called"
    IMPORTED = "imported"
    UNKNOWN = "unknown"
    NOT_IMPORTED = "not_imported"
    DEVELOPMENT = "development"

    @property
    def rank(self) -> int:
        return list(Use).index(self)


@frozen(kw_only=True)
class Dependency:
    ecosystem: str
    """Its type in a package URL."""
    name: str
    version: str
    advisory_ids: tuple[str, ...] = ()
    """Every name of the finding's one advisory."""
    use: Use = Use.UNKNOWN
    via: tuple[str, ...] = ()
    """The direct dependencies that bring it in. Empty if it is one, or if the lock file does not say."""
    upgrade: str | None = None
    """The least version that clears every advisory of this release for which there is a fix."""
    manifest: str | None = None
    """The file in which the project asks for a version of it, if it does."""
    manifest_line: int | None = None
