"""One family of errors. Whichever is raised, the call it concerns must not run."""


class PolicyError(Exception):
    """The base of the family. The message is one line."""


class ManifestError(PolicyError):
    """A manifest is malformed. The message names the key."""


class ClassificationError(PolicyError):
    """A call's effects cannot be named."""


class UndeclaredToolError(ManifestError, ClassificationError):
    """The manifest does not cover the tool, so its call cannot be classified."""


class PostureError(PolicyError):
    """An unknown posture, or a change of posture that the table forbids."""


class HookError(PolicyError):
    """A payload or a stored receipt is malformed."""
