"""Every scanner that we ship."""

from workers.checks.surveys.registry import SURVEYS
from workers.scanners.astgrep import AstGrep
from workers.scanners.contract import Scanner
from workers.scanners.flows import PythonFlows, PythonSummaries
from workers.scanners.kingfisher import Kingfisher
from workers.scanners.ruff import Ruff
from workers.scanners.text_rules import TextRules
from workers.scanners.zizmor import Zizmor

SCANNERS: tuple[Scanner, ...] = (
    PythonSummaries(),
    PythonFlows(),
    Ruff(),
    AstGrep(),
    TextRules(),
    Kingfisher(),
    Zizmor(),
    *SURVEYS,
)
