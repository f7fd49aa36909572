"""Every survey, in the order of its phase."""

from workers.checks.surveys.defaults import InsecureDefaults
from workers.checks.surveys.entry_points import EntryPoints
from workers.checks.surveys.inventory import Inventory
from workers.checks.surveys.maturity import Maturity
from workers.checks.surveys.ownership import Ownership
from workers.checks.surveys.readiness import OpenSourceReadiness, ReleaseReadiness
from workers.checks.surveys.supply_chain import SupplyChain
from workers.scanners.contract import Scanner

SURVEYS: tuple[Scanner, ...] = (
    Inventory(),
    EntryPoints(),
    Maturity(),
    InsecureDefaults(),
    SupplyChain(),
    Ownership(),
    OpenSourceReadiness(),
    ReleaseReadiness(),
)
