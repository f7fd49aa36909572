"""The 71 phases of an audit. Ordinals and names are public: users select phases and supply skills by them."""

from enum import Enum, StrEnum, auto
from functools import cache

import attrs


class Plane(StrEnum):
    """Who does a phase's work: a model that reads the skill, or a program."""

    MODEL = "model"
    EXECUTION = "execution"


class PhaseRole(Enum):
    """What a phase is to the audit, where that is more than one more look at the code."""

    SCOPING = auto()
    """Every later guided phase is given its summary."""
    DIFF_REVIEW = auto()
    CODE_SCAN = auto()
    CODE_REVIEW = auto()
    """Its subject is all of the code, and not one concern."""
    VARIANT_SEARCH = auto()
    FALSE_POSITIVE_CHECK = auto()
    REACHABILITY_TRIAGE = auto()
    SARIF_PARSING = auto()
    CONSOLIDATION = auto()
    REMEDIATION = auto()
    RETEST = auto()
    JUDGE = auto()
    """It is given the whole ledger."""


@attrs.frozen
class Phase:
    """One step of an audit. It applies when the target shows its `signal`, and always when it has none."""

    ordinal: int
    skill: str
    group: str
    plane: Plane
    signal: str | None = attrs.field(default=None, kw_only=True)
    runs_target_code: bool = attrs.field(default=False, kw_only=True)
    licence_gated: bool = attrs.field(default=False, kw_only=True)
    role: PhaseRole | None = attrs.field(default=None, kw_only=True)
    needs: tuple[int, ...] = attrs.field(default=(), kw_only=True)
    """The phases that it waits for and builds on. All are earlier, and the graph is kept shallow for fan-out."""
    briefed_by: tuple[int, ...] = attrs.field(default=(), kw_only=True)
    """The phases whose summaries it is given, beyond those of the scoping phases."""


_MODEL, _PROGRAM = Plane.MODEL, Plane.EXECUTION
_SURVEYED = (1, 2, 3, 4, 5)
_SCANNED = (6, 21, 22, 23)
"""The threat model, and the scanners of code and secrets."""


def _up_to(last: int) -> tuple[int, ...]:
    return tuple(range(1, last + 1))


PHASES: tuple[Phase, ...] = (
    Phase(1, "target-inventory", "scoping", _MODEL, role=PhaseRole.SCOPING),
    Phase(2, "architecture-review", "scoping", _MODEL, role=PhaseRole.SCOPING),
    Phase(3, "audit-context-building", "scoping", _MODEL, role=PhaseRole.SCOPING),
    Phase(4, "audit-prep-assistant", "scoping", _MODEL, role=PhaseRole.SCOPING),
    Phase(5, "entry-point-analyzer", "scoping", _MODEL, role=PhaseRole.SCOPING),
    Phase(6, "security-threat-model", "scoping", _MODEL, role=PhaseRole.SCOPING, needs=_SURVEYED),
    Phase(7, "code-review", "static-quality", _MODEL, role=PhaseRole.CODE_REVIEW, needs=_SURVEYED),
    Phase(8, "find-bugs", "static-quality", _MODEL, role=PhaseRole.CODE_REVIEW, needs=_SURVEYED),
    Phase(9, "code-maturity-assessor", "static-quality", _MODEL, needs=_SURVEYED),
    Phase(
        10,
        "differential-review",
        "static-quality",
        _MODEL,
        signal="git_diff",
        role=PhaseRole.DIFF_REVIEW,
        needs=_SURVEYED,
    ),
    Phase(11, "coverage-analysis", "static-quality", _PROGRAM, signal="tests", runs_target_code=True),
    Phase(12, "quality-gate", "local-validation", _PROGRAM, runs_target_code=True),
    Phase(13, "qa", "local-validation", _PROGRAM, runs_target_code=True),
    Phase(14, "mutation-testing", "local-validation", _PROGRAM, signal="tests", runs_target_code=True),
    Phase(15, "property-based-testing", "local-validation", _PROGRAM, signal="tests", runs_target_code=True),
    Phase(16, "fuzz-testing", "local-validation", _PROGRAM, runs_target_code=True),
    Phase(17, "run-acceptance-tests", "local-validation", _PROGRAM, signal="tests", runs_target_code=True),
    Phase(18, "playwright", "local-validation", _PROGRAM, signal="frontend", runs_target_code=True),
    Phase(19, "performance-review", "local-validation", _PROGRAM, runs_target_code=True),
    Phase(20, "accessibility-review", "local-validation", _PROGRAM, signal="frontend", runs_target_code=True),
    Phase(21, "semgrep", "core-security", _PROGRAM, role=PhaseRole.CODE_SCAN),
    Phase(22, "codeql", "core-security", _PROGRAM, licence_gated=True),
    Phase(23, "secret-scanner", "core-security", _PROGRAM),
    Phase(24, "security-review", "core-security", _MODEL, role=PhaseRole.CODE_REVIEW, needs=_SCANNED),
    Phase(25, "audit-securite", "core-security", _MODEL, role=PhaseRole.CODE_REVIEW, needs=_SCANNED),
    Phase(26, "security-best-practices", "core-security", _MODEL, role=PhaseRole.CODE_REVIEW, needs=_SCANNED),
    Phase(27, "insecure-defaults", "core-security", _MODEL, needs=_SCANNED),
    Phase(
        28,
        "variant-analysis",
        "core-security",
        _MODEL,
        signal="confirmed_finding",
        role=PhaseRole.VARIANT_SEARCH,
        needs=_up_to(27),
    ),
    Phase(29, "shannon", "core-security", _MODEL, role=PhaseRole.CODE_REVIEW, needs=_SCANNED),
    Phase(
        30,
        "fp-check",
        "core-security",
        _MODEL,
        signal="findings",
        role=PhaseRole.FALSE_POSITIVE_CHECK,
        needs=(*_up_to(27), 29),
    ),
    Phase(
        31,
        "reachability-triage",
        "core-security",
        _MODEL,
        signal="findings",
        role=PhaseRole.REACHABILITY_TRIAGE,
        needs=_up_to(30),
    ),
    Phase(32, "constant-time-analysis", "core-security", _MODEL, signal="crypto", needs=_SCANNED),
    Phase(33, "constant-time-testing", "core-security", _PROGRAM, signal="crypto", runs_target_code=True),
    Phase(34, "crypto-review", "core-security", _MODEL, signal="crypto", needs=_SCANNED),
    Phase(35, "auth-review", "identity-and-interfaces", _MODEL, signal="auth", needs=_SCANNED),
    Phase(36, "authorization-review", "identity-and-interfaces", _MODEL, signal="auth", needs=_SCANNED),
    Phase(37, "session-security", "identity-and-interfaces", _MODEL, signal="auth", needs=_SCANNED),
    Phase(38, "account-recovery-review", "identity-and-interfaces", _MODEL, signal="auth", needs=_SCANNED),
    Phase(39, "api-security-review", "identity-and-interfaces", _MODEL, signal="api", needs=_SCANNED),
    Phase(40, "business-logic-review", "identity-and-interfaces", _MODEL, needs=_SCANNED),
    Phase(41, "client-side-security-review", "identity-and-interfaces", _MODEL, signal="frontend", needs=_SCANNED),
    Phase(42, "webhook-security-review", "identity-and-interfaces", _MODEL, signal="webhook", needs=_SCANNED),
    Phase(43, "data-security-review", "data-and-products", _MODEL, signal="database", needs=_SCANNED),
    Phase(44, "privacy-review", "data-and-products", _MODEL, signal="pii", needs=_SCANNED),
    Phase(45, "third-party-integration-review", "data-and-products", _MODEL, signal="third_party", needs=_SCANNED),
    Phase(46, "generated-code-review", "data-and-products", _MODEL, signal="generated_code", needs=_SCANNED),
    Phase(47, "tenant-isolation-review", "data-and-products", _MODEL, signal="multitenant", needs=_SCANNED),
    Phase(48, "billing-entitlement-review", "data-and-products", _MODEL, signal="payment", needs=_SCANNED),
    Phase(49, "commerce-security-review", "data-and-products", _MODEL, signal="commerce", needs=_SCANNED),
    Phase(50, "shopify-integration-review", "data-and-products", _MODEL, signal="shopify", needs=_SCANNED),
    Phase(51, "mobile-security-review", "data-and-products", _MODEL, signal="mobile", needs=_SCANNED),
    Phase(52, "app-store-compliance", "data-and-products", _MODEL, signal="mobile", needs=_SCANNED),
    Phase(53, "cloud-runtime-review", "data-and-products", _MODEL, signal="cloud", needs=_SCANNED),
    Phase(54, "ai-security-review", "data-and-products", _MODEL, signal="ai", needs=_SCANNED),
    Phase(55, "dependency-vuln-scan", "supply-chain", _PROGRAM, signal="dependencies"),
    Phase(
        56,
        "supply-chain-risk-auditor",
        "supply-chain",
        _MODEL,
        signal="dependencies",
        needs=(*_SURVEYED, 55),
        briefed_by=(55,),
    ),
    Phase(57, "sbom-generator", "supply-chain", _PROGRAM, signal="dependencies"),
    Phase(58, "license-audit", "supply-chain", _PROGRAM),
    Phase(59, "iac-security", "supply-chain", _PROGRAM, signal="iac"),
    Phase(60, "gha-security-review", "supply-chain", _PROGRAM, signal="github_actions"),
    Phase(
        61,
        "secure-workflow-guide",
        "supply-chain",
        _MODEL,
        signal="github_actions",
        needs=(*_SURVEYED, 60),
        briefed_by=(60,),
    ),
    Phase(62, "security-ownership-map", "supply-chain", _MODEL, signal="git", needs=_SURVEYED),
    Phase(63, "sarif-parsing", "normalisation", _PROGRAM, role=PhaseRole.SARIF_PARSING, needs=_up_to(62)),
    Phase(64, "findings-consolidator", "normalisation", _PROGRAM, role=PhaseRole.CONSOLIDATION, needs=(63,)),
    Phase(65, "remediation-advisor", "normalisation", _MODEL, role=PhaseRole.REMEDIATION, needs=(64,)),
    Phase(66, "operational-readiness", "readiness", _MODEL, needs=_SURVEYED),
    Phase(67, "open-source-readiness", "readiness", _MODEL, needs=_SURVEYED),
    Phase(68, "compliance-scope-review", "readiness", _MODEL, needs=_SURVEYED),
    Phase(69, "retest-findings", "verdict", _MODEL, signal="findings", role=PhaseRole.RETEST, needs=(64, 66, 67, 68)),
    Phase(
        70,
        "release-readiness",
        "verdict",
        _MODEL,
        role=PhaseRole.JUDGE,
        needs=(65, 69),
        briefed_by=(9, 57, 58, 62, 66, 67, 68),
    ),
    Phase(71, "second-opinion", "verdict", _MODEL, role=PhaseRole.JUDGE, needs=(65, 69), briefed_by=(9, 66, 67, 68)),
)
SWEEP = next(phase for phase in PHASES if phase.skill == "find-bugs")
"""The phase in which every source file is put before a reviewer."""


def ordinals_with(*roles: PhaseRole) -> tuple[int, ...]:
    return tuple(phase.ordinal for phase in PHASES if phase.role in roles)


@cache
def all_needs(ordinal: int) -> frozenset[int]:
    """Direct and indirect."""
    needs = PHASES[ordinal - 1].needs
    return frozenset(needs).union(*map(all_needs, needs))
