"""Whether an audit ranks its target's weak findings as those of a released package."""

import contextlib

from orchestrator.audit.trust import trusted_texts
from orchestrator.settings.table import Settings
from workers.contract.pool import Pool
from workers.contract.released import METADATA_FILES, is_released_package
from workers.contract.target import Target


async def ranks_as_package(target: Target, settings: Settings, pool: Pool) -> bool:
    """The metadata is believed as far as the target's own configuration is."""
    if settings.as_application or settings.no_target_config:
        return False
    if settings.trusted_ref:
        return is_released_package(await trusted_texts(target.root, METADATA_FILES, settings.trusted_ref, pool))
    # Read even if they are out of scope, so that a narrower audit ranks as the whole one does.
    metadata = {}
    for name in METADATA_FILES:
        with contextlib.suppress(OSError):
            metadata[name] = target.read(name)
    return is_released_package(metadata)
