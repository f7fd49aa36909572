"""What every rule of ours says about itself, whichever engine runs it."""

from pathlib import Path
from typing import Any

from attrs import field, frozen, validators

from workers.contract.finding import Finding, Severity

RULES = Path(__file__).parents[1] / "rules"


@frozen(kw_only=True)
class Rule:
    """An engine subclasses this to add what the rule looks for."""

    id: str
    title: str
    cwe: str = field(validator=validators.matches_re(r"CWE-[1-9]\d*"))
    severity: Severity = field(validator=validators.lt(Severity.UGLY))
    in_packages: Severity | None = None
    """What its NON_BLOCKING findings are in a released package."""
    explanation: str
    fix: str
    must_match: tuple[str, ...] = ()
    """Small whole files, each of which the rule must report."""
    must_not_match: tuple[str, ...] = ()

    def finding(
        self,
        file: str | None,
        line: int | None = None,
        *,
        source: str | None = None,
        end_line: int | None = None,
        quote: str | None = None,
        evidence: str = "",
        severity: Severity | None = None,
    ) -> Finding:
        """`evidence` is what was seen at this place and follows the explanation; `severity` overrides the rule's."""
        return Finding(
            title=self.title,
            severity=severity or self.severity,
            source=source,
            claim_class=self.id,
            cwe=self.cwe,
            file=file,
            line=line,
            end_line=end_line,
            quote=quote,
            evidence=f"{self.explanation}\n{evidence}".strip(),
            fix=self.fix,
        )


def read_rule_file(path: Path) -> Any:
    """The YAML of one file under `RULES`, ready for `workers.contract.records.converter`."""
    import yaml

    # The C loader is ten times faster, but a PyYAML built without libyaml lacks it.
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
