"""The record of one decision, named by its content: the same call always gives the same bytes."""

from __future__ import annotations

from orchestrator.policy.documents import canonical_json, load_json
from orchestrator.policy.effects import Effect, in_precedence
from orchestrator.policy.errors import HookError
from orchestrator.policy.posture import Disposition, Posture
from orchestrator.policy.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

SCHEMA = "orchestrate.receipt/1"


class Receipt(Record):
    tool: str
    arguments: Mapping[str, Any]
    effects: tuple[Effect, ...]
    most_restrictive: Effect
    posture: Posture
    disposition: Disposition
    rationale: str
    require_confirmation: bool
    writes: tuple[str, ...]

    def __init__(
        self,
        *,
        tool: str,
        arguments: Mapping[str, Any],
        effects: Iterable[Effect],
        most_restrictive: Effect,
        posture: Posture,
        disposition: Disposition,
        rationale: str = "",
        require_confirmation: bool = False,
        writes: Iterable[str] = (),
    ) -> None:
        super().__init__(
            tool=tool,
            arguments=dict(arguments),
            effects=in_precedence(effects),
            most_restrictive=Effect(most_restrictive),
            posture=Posture(posture),
            disposition=Disposition(disposition),
            rationale=rationale,
            require_confirmation=require_confirmation,
            writes=tuple(writes),
        )

    @classmethod
    def from_json(cls, source: str | bytes) -> Receipt:
        try:
            fields = dict(load_json(source))
            if (schema := fields.pop("schema", None)) != SCHEMA:
                raise ValueError(f"its schema is {schema!r}, and this version reads {SCHEMA}")
            return cls(**fields)
        except (TypeError, ValueError) as error:
            raise HookError(f"not a receipt: {error}") from error

    def to_canonical_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = load_json(self.to_canonical_json())
        return fields

    def to_canonical_json(self) -> str:
        return canonical_json({"schema": SCHEMA, **vars(self)})

    def content_hash(self) -> str:
        """SHA-256 of the canonical JSON's UTF-8 bytes, in hexadecimal."""
        import hashlib

        return hashlib.sha256(self.to_canonical_json().encode()).hexdigest()
