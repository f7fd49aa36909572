"""The order of versions in each ecosystem."""

import re
from functools import lru_cache
from typing import Any

from packaging.version import Version

_SCHEMES = {"maven": "MavenVersion", "gem": "RubygemsVersion", "nuget": "NugetVersion"}
_COMPOSER_PATCH = re.compile(r"(?i)[-._]?(?:patch|pl|p)[-.]?(\d*)$")


@lru_cache(maxsize=1 << 16)
def parse_version(ecosystem: str, spelled: str) -> Any:
    """Something that compares with the ecosystem's other versions. None for what is no version, such as a branch."""
    try:
        if ecosystem == "pypi":
            # A local build has the faults of the release that it was made from.
            return Version(spelled.partition("+")[0])
        if ecosystem == "composer":
            # Its order is PEP 440's. univers takes it for SemVer, which puts a patch release before the original.
            return Version(_COMPOSER_PATCH.sub(r".post\1", spelled.partition("+")[0]))
        from univers import versions

        if scheme := _SCHEMES.get(ecosystem):
            return getattr(versions, scheme)(spelled).value
        return versions.SemverVersion(spelled.partition("+")[0]).value
    # The parsers of univers each raise errors of their own, not all of them a ValueError.
    except Exception:  # noqa: BLE001
        return None
