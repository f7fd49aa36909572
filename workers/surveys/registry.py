"""Every survey, in the order of its phase."""

from workers.scanners.contract import Scanner
from workers.surveys.defaults import InsecureDefaults
from workers.surveys.entry_points import EntryPoints
from workers.surveys.inventory import Inventory
from workers.surveys.maturity import Maturity
from workers.surveys.ownership import Ownership
from workers.surveys.readiness import OpenSourceReadiness, ReleaseReadiness
from workers.surveys.supply_chain import SupplyChain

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
