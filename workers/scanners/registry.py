"""The scanners that need no settings. Semgrep, CodeQL and the user's tools are made for each audit."""

from workers.scanners.actionlint import Actionlint
from workers.scanners.astgrep import AstGrep
from workers.scanners.bandit import Bandit
from workers.scanners.checkov import Checkov
from workers.scanners.contract import Scanner
from workers.scanners.flows import Flows, FlowSummaries
from workers.scanners.gitleaks import Gitleaks
from workers.scanners.grype import Grype
from workers.scanners.kingfisher import Kingfisher
from workers.scanners.licences import Licences
from workers.scanners.matcher import Advisories
from workers.scanners.osv import OsvScanner
from workers.scanners.ruff import Ruff
from workers.scanners.sbom import Sbom
from workers.scanners.shellcheck import ShellCheck
from workers.scanners.surveys import SURVEYS
from workers.scanners.text_rules import TextRules
from workers.scanners.trivy import Trivy
from workers.scanners.zizmor import Zizmor

SCANNERS: tuple[Scanner, ...] = (
    FlowSummaries(),
    Flows(),
    Ruff(),
    AstGrep(),
    TextRules(),
    Kingfisher(),
    Zizmor(),
    Advisories(),
    Sbom(),
    Licences(),
    Bandit(),
    ShellCheck(),
    Gitleaks(),
    OsvScanner(),
    Grype(),
    Trivy(),
    Checkov(),
    Actionlint(),
    *SURVEYS,
)
