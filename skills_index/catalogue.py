"""The 71 phases of an audit. Ordinals and names are public: users select phases and supply skills by them."""

from enum import StrEnum

import attrs


class Plane(StrEnum):
    """Who does a phase's work: a model that reads the skill, or a program."""

    MODEL = "model"
    EXECUTION = "execution"


@attrs.frozen
class Phase:
    """One step of an audit. It applies when the target shows its `signal`, and always when it has none."""

    ordinal: int
    skill: str
    group: str
    plane: Plane
    runs_target_code: bool
    signal: str | None
    licence_gated: bool = False


_MODEL, _TOOL = Plane.MODEL, Plane.EXECUTION

PHASES: tuple[Phase, ...] = (
    Phase(1, "target-inventory", "scoping", _MODEL, False, None),
    Phase(2, "architecture-review", "scoping", _MODEL, False, None),
    Phase(3, "audit-context-building", "scoping", _MODEL, False, None),
    Phase(4, "audit-prep-assistant", "scoping", _MODEL, False, None),
    Phase(5, "entry-point-analyzer", "scoping", _MODEL, False, None),
    Phase(6, "security-threat-model", "scoping", _MODEL, False, None),
    Phase(7, "code-review", "static-quality", _MODEL, False, None),
    Phase(8, "find-bugs", "static-quality", _MODEL, False, None),
    Phase(9, "code-maturity-assessor", "static-quality", _MODEL, False, None),
    Phase(10, "differential-review", "static-quality", _MODEL, False, "git_diff"),
    Phase(11, "coverage-analysis", "static-quality", _TOOL, True, "tests"),
    Phase(12, "quality-gate", "local-validation", _TOOL, True, None),
    Phase(13, "qa", "local-validation", _TOOL, True, None),
    Phase(14, "mutation-testing", "local-validation", _TOOL, True, "tests"),
    Phase(15, "property-based-testing", "local-validation", _TOOL, True, "tests"),
    Phase(16, "fuzz-testing", "local-validation", _TOOL, True, None),
    Phase(17, "run-acceptance-tests", "local-validation", _TOOL, True, "tests"),
    Phase(18, "playwright", "local-validation", _TOOL, True, "frontend"),
    Phase(19, "performance-review", "local-validation", _TOOL, True, None),
    Phase(20, "accessibility-review", "local-validation", _TOOL, True, "frontend"),
    Phase(21, "semgrep", "core-security", _TOOL, False, None),
    Phase(22, "codeql", "core-security", _TOOL, False, None, licence_gated=True),
    Phase(23, "secret-scanner", "core-security", _TOOL, False, None),
    Phase(24, "security-review", "core-security", _MODEL, False, None),
    Phase(25, "audit-securite", "core-security", _MODEL, False, None),
    Phase(26, "security-best-practices", "core-security", _MODEL, False, None),
    Phase(27, "insecure-defaults", "core-security", _MODEL, False, None),
    Phase(28, "variant-analysis", "core-security", _MODEL, False, "confirmed_finding"),
    Phase(29, "shannon", "core-security", _MODEL, False, None),
    Phase(30, "fp-check", "core-security", _MODEL, False, "findings"),
    Phase(31, "reachability-triage", "core-security", _MODEL, False, "findings"),
    Phase(32, "constant-time-analysis", "core-security", _MODEL, False, "crypto"),
    Phase(33, "constant-time-testing", "core-security", _TOOL, True, "crypto"),
    Phase(34, "crypto-review", "core-security", _MODEL, False, "crypto"),
    Phase(35, "auth-review", "identity-and-interfaces", _MODEL, False, "auth"),
    Phase(36, "authorization-review", "identity-and-interfaces", _MODEL, False, "auth"),
    Phase(37, "session-security", "identity-and-interfaces", _MODEL, False, "auth"),
    Phase(38, "account-recovery-review", "identity-and-interfaces", _MODEL, False, "auth"),
    Phase(39, "api-security-review", "identity-and-interfaces", _MODEL, False, "api"),
    Phase(40, "business-logic-review", "identity-and-interfaces", _MODEL, False, None),
    Phase(41, "client-side-security-review", "identity-and-interfaces", _MODEL, False, "frontend"),
    Phase(42, "webhook-security-review", "identity-and-interfaces", _MODEL, False, "webhook"),
    Phase(43, "data-security-review", "data-and-products", _MODEL, False, "database"),
    Phase(44, "privacy-review", "data-and-products", _MODEL, False, "pii"),
    Phase(45, "third-party-integration-review", "data-and-products", _MODEL, False, "third_party"),
    Phase(46, "generated-code-review", "data-and-products", _MODEL, False, "generated_code"),
    Phase(47, "tenant-isolation-review", "data-and-products", _MODEL, False, "multitenant"),
    Phase(48, "billing-entitlement-review", "data-and-products", _MODEL, False, "payment"),
    Phase(49, "commerce-security-review", "data-and-products", _MODEL, False, "commerce"),
    Phase(50, "shopify-integration-review", "data-and-products", _MODEL, False, "shopify"),
    Phase(51, "mobile-security-review", "data-and-products", _MODEL, False, "mobile"),
    Phase(52, "app-store-compliance", "data-and-products", _MODEL, False, "mobile"),
    Phase(53, "cloud-runtime-review", "data-and-products", _MODEL, False, "cloud"),
    Phase(54, "ai-security-review", "data-and-products", _MODEL, False, "ai"),
    Phase(55, "dependency-vuln-scan", "supply-chain", _TOOL, False, "dependencies"),
    Phase(56, "supply-chain-risk-auditor", "supply-chain", _MODEL, False, "dependencies"),
    Phase(57, "sbom-generator", "supply-chain", _TOOL, False, "dependencies"),
    Phase(58, "license-audit", "supply-chain", _TOOL, False, None),
    Phase(59, "iac-security", "supply-chain", _TOOL, False, "iac"),
    Phase(60, "gha-security-review", "supply-chain", _TOOL, False, "github_actions"),
    Phase(61, "secure-workflow-guide", "supply-chain", _MODEL, False, "github_actions"),
    Phase(62, "security-ownership-map", "supply-chain", _MODEL, False, "git"),
    Phase(63, "sarif-parsing", "normalisation", _TOOL, False, None),
    Phase(64, "findings-consolidator", "normalisation", _TOOL, False, None),
    Phase(65, "remediation-advisor", "normalisation", _MODEL, False, None),
    Phase(66, "operational-readiness", "readiness", _MODEL, False, None),
    Phase(67, "open-source-readiness", "readiness", _MODEL, False, None),
    Phase(68, "compliance-scope-review", "readiness", _MODEL, False, None),
    Phase(69, "retest-findings", "verdict", _MODEL, False, "findings"),
    Phase(70, "release-readiness", "verdict", _MODEL, False, None),
    Phase(71, "second-opinion", "verdict", _MODEL, False, None),
)
