"""`--fetch-advisories`: the one download that an audit makes, before any job starts."""

import anyio.to_thread

from orchestrator.audit.context import AuditContext
from orchestrator.audit.selection import selected_ordinals
from workers.scanners.advisories import AdvisoryScanner
from workers.supply.names import ecosystem_of, manifests_among


async def fetch_advisories(context: AuditContext) -> list[str]:
    """What could not be fetched. The audit goes on, and its report says what it had to compare with."""
    from workers.scanners.downloads import refresh_osv

    if AdvisoryScanner.phase not in selected_ordinals(context.settings):
        return []
    ecosystems = {ecosystem_of(file.path) for file in manifests_among(context.inventory.target.files)}
    source = context.settings.advisory_source
    return await anyio.to_thread.run_sync(refresh_osv, source, ecosystems, context.tool_cache, abandon_on_cancel=True)
