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
    signal: str | None = attrs.field(default=None, kw_only=True)
    runs_target_code: bool = attrs.field(default=False, kw_only=True)
    licence_gated: bool = attrs.field(default=False, kw_only=True)


_MODEL, _PROGRAM = Plane.MODEL, Plane.EXECUTION

PHASES: tuple[Phase, ...] = (
    Phase(1, "target-inventory", "scoping", _MODEL),
    Phase(2, "architecture-review", "scoping", _MODEL),
    Phase(3, "audit-context-building", "scoping", _MODEL),
    Phase(4, "audit-prep-assistant", "scoping", _MODEL),
    Phase(5, "entry-point-analyzer", "scoping", _MODEL),
    Phase(6, "security-threat-model", "scoping", _MODEL),
    Phase(7, "code-review", "static-quality", _MODEL),
    Phase(8, "find-bugs", "static-quality", _MODEL),
    Phase(9, "code-maturity-assessor", "static-quality", _MODEL),
    Phase(10, "differential-review", "static-quality", _MODEL, signal="git_diff"),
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
    Phase(21, "semgrep", "core-security", _PROGRAM),
    Phase(22, "codeql", "core-security", _PROGRAM, licence_gated=True),
    Phase(23, "secret-scanner", "core-security", _PROGRAM),
    Phase(24, "security-review", "core-security", _MODEL),
    Phase(25, "audit-securite", "core-security", _MODEL),
    Phase(26, "security-best-practices", "core-security", _MODEL),
    Phase(27, "insecure-defaults", "core-security", _MODEL),
    Phase(28, "variant-analysis", "core-security", _MODEL, signal="confirmed_finding"),
    Phase(29, "shannon", "core-security", _MODEL),
    Phase(30, "fp-check", "core-security", _MODEL, signal="findings"),
    Phase(31, "reachability-triage", "core-security", _MODEL, signal="findings"),
    Phase(32, "constant-time-analysis", "core-security", _MODEL, signal="crypto"),
    Phase(33, "constant-time-testing", "core-security", _PROGRAM, signal="crypto", runs_target_code=True),
    Phase(34, "crypto-review", "core-security", _MODEL, signal="crypto"),
    Phase(35, "auth-review", "identity-and-interfaces", _MODEL, signal="auth"),
    Phase(36, "authorization-review", "identity-and-interfaces", _MODEL, signal="auth"),
    Phase(37, "session-security", "identity-and-interfaces", _MODEL, signal="auth"),
    Phase(38, "account-recovery-review", "identity-and-interfaces", _MODEL, signal="auth"),
    Phase(39, "api-security-review", "identity-and-interfaces", _MODEL, signal="api"),
    Phase(40, "business-logic-review", "identity-and-interfaces", _MODEL),
    Phase(41, "client-side-security-review", "identity-and-interfaces", _MODEL, signal="frontend"),
    Phase(42, "webhook-security-review", "identity-and-interfaces", _MODEL, signal="webhook"),
    Phase(43, "data-security-review", "data-and-products", _MODEL, signal="database"),
    Phase(44, "privacy-review", "data-and-products", _MODEL, signal="pii"),
    Phase(45, "third-party-integration-review", "data-and-products", _MODEL, signal="third_party"),
    Phase(46, "generated-code-review", "data-and-products", _MODEL, signal="generated_code"),
    Phase(47, "tenant-isolation-review", "data-and-products", _MODEL, signal="multitenant"),
    Phase(48, "billing-entitlement-review", "data-and-products", _MODEL, signal="payment"),
    Phase(49, "commerce-security-review", "data-and-products", _MODEL, signal="commerce"),
    Phase(50, "shopify-integration-review", "data-and-products", _MODEL, signal="shopify"),
    Phase(51, "mobile-security-review", "data-and-products", _MODEL, signal="mobile"),
    Phase(52, "app-store-compliance", "data-and-products", _MODEL, signal="mobile"),
    Phase(53, "cloud-runtime-review", "data-and-products", _MODEL, signal="cloud"),
    Phase(54, "ai-security-review", "data-and-products", _MODEL, signal="ai"),
    Phase(55, "dependency-vuln-scan", "supply-chain", _PROGRAM, signal="dependencies"),
    Phase(56, "supply-chain-risk-auditor", "supply-chain", _MODEL, signal="dependencies"),
    Phase(57, "sbom-generator", "supply-chain", _PROGRAM, signal="dependencies"),
    Phase(58, "license-audit", "supply-chain", _PROGRAM),
    Phase(59, "iac-security", "supply-chain", _PROGRAM, signal="iac"),
    Phase(60, "gha-security-review", "supply-chain", _PROGRAM, signal="github_actions"),
    Phase(61, "secure-workflow-guide", "supply-chain", _MODEL, signal="github_actions"),
    Phase(62, "security-ownership-map", "supply-chain", _MODEL, signal="git"),
    Phase(63, "sarif-parsing", "normalisation", _PROGRAM),
    Phase(64, "findings-consolidator", "normalisation", _PROGRAM),
    Phase(65, "remediation-advisor", "normalisation", _MODEL),
    Phase(66, "operational-readiness", "readiness", _MODEL),
    Phase(67, "open-source-readiness", "readiness", _MODEL),
    Phase(68, "compliance-scope-review", "readiness", _MODEL),
    Phase(69, "retest-findings", "verdict", _MODEL, signal="findings"),
    Phase(70, "release-readiness", "verdict", _MODEL),
    Phase(71, "second-opinion", "verdict", _MODEL),
)
