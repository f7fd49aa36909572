"""The tools that an agent may call, and what each can do."""

from __future__ import annotations

from types import MappingProxyType

from orchestrator.policy.documents import as_text, load_json, load_toml
from orchestrator.policy.effects import PRECEDENCE, Effect, in_precedence
from orchestrator.policy.errors import ManifestError, UndeclaredToolError
from orchestrator.policy.packs import shipped
from orchestrator.policy.posture import Posture
from orchestrator.policy.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping
    from typing import Any

_TOOL_KEYS = ("name", "description", "effects", "permitted_postures", "require_confirmation", "metadata")
_SHELL_TOOLS = ("bash", "shell")


class ToolDefinition(Record):
    """One tool, or all whose names match a pattern.

    Three keys of `metadata` have a meaning: `shell` names the argument that holds a shell command (false for none),
    `confirm_effects` lists effects that need confirmation although the tool as a whole does not, and
    `confirm_credentials` asks before it reads a credential.
    """

    name: str
    description: str | None
    effects: tuple[Effect, ...]
    permitted_postures: tuple[Posture, ...] | None
    require_confirmation: bool
    metadata: Mapping[str, Any]

    def __init__(
        self,
        name: str,
        effects: Collection[Effect | str],
        *,
        description: str | None = None,
        permitted_postures: Collection[Posture | str] | None = None,
        require_confirmation: bool = False,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        key = f"tools.{name}"
        _expect(isinstance(name, str) and name.strip(), f"{key}.name", "a name that is not empty")
        _expect(isinstance(description, str | None), f"{key}.description", "a string")
        _expect(isinstance(require_confirmation, bool), f"{key}.require_confirmation", "true or false")
        _expect_members(effects, PRECEDENCE, f"{key}.effects")
        if permitted_postures is not None:
            _expect_members(permitted_postures, tuple(Posture), f"{key}.permitted_postures")
            permitted_postures = tuple(posture for posture in Posture if posture in permitted_postures)
        super().__init__(
            name=name,
            description=description,
            effects=in_precedence(effects),
            permitted_postures=permitted_postures,
            require_confirmation=require_confirmation,
            metadata=_checked_metadata({} if metadata is None else metadata, f"{key}.metadata"),
        )

    @property
    def shell_argument(self) -> str | None:
        """The argument that holds a shell command, or None if this is no shell tool."""
        setting: str | bool = self.metadata.get("shell", self.name.lower() in _SHELL_TOOLS)
        if setting is True:
            return "command"
        return setting or None

    def needs_confirmation(self, effects: Iterable[Effect]) -> bool:
        return self.require_confirmation or any(e in self.metadata.get("confirm_effects", ()) for e in effects)


class Manifest(Record):
    tools: Mapping[str, ToolDefinition]

    commands: Mapping[str, tuple[str, ...]]
    """Patterns of shell commands, under `allow`, `ask` and `deny`."""
    packs: tuple[Mapping[str, Any], ...]

    def __init__(
        self,
        tools: Mapping[str, ToolDefinition | Mapping[str, Any]] | None = None,
        *,
        commands: Mapping[str, Collection[str]] | None = None,
        packs: Iterable[Mapping[str, Any]] = (),
    ) -> None:
        super().__init__(
            tools={name: _definition(name, entry) for name, entry in (tools or {}).items()},
            commands=_checked_commands({} if commands is None else commands),
            packs=tuple(packs),
        )

    def __hash__(self) -> int:
        return hash(frozenset(self.tools))

    def get(self, name: str) -> ToolDefinition:
        """The tool's own entry, or else the matching pattern that spells out most of its name."""
        if name in self.tools:
            return self.tools[name]
        from fnmatch import fnmatchcase

        if patterns := [key for key in self.tools if any(mark in key for mark in "*?[") and fnmatchcase(name, key)]:
            return self.tools[max(sorted(patterns, reverse=True), key=_characters_spelled_out)]
        raise UndeclaredToolError(f"the tool {name!r} is not declared in the manifest; add it under `tools`")


def _characters_spelled_out(pattern: str) -> int:
    return len(pattern) - pattern.count("*") - pattern.count("?")


def parse_manifest(source: str | bytes | Mapping[str, Any], *, read: Callable[[str], str] | None = None) -> Manifest:
    """Build a manifest from JSON or TOML text, or from the same data already parsed.

    `read` gives the text of a file that the manifest names under `packs`.
    """
    document = _load(source) if isinstance(source, str | bytes) else source
    _expect_table(document, "the manifest")
    _expect_known_keys(document, ("tools", "extends", "commands", "packs"), "")
    if "tools" not in document and "extends" not in document:
        raise ManifestError("tools: the key is missing; declare each tool under it")
    tools = document.get("tools", {})
    _expect_table(tools, "tools")
    if "extends" in document:
        _expect(document["extends"] == "default", "extends", '"default"')
        tools = {**shipped("../claude-code")["tools"], **tools}
    _expect(isinstance(document.get("packs", []), list), "packs", "a list of file names or of packs")
    packs = [_pack(entry, f"packs[{index}]", read) for index, entry in enumerate(document.get("packs", ()))]
    return Manifest(tools, commands=document.get("commands"), packs=packs)


def _pack(entry: Any, key: str, read: Callable[[str], str] | None) -> Mapping[str, Any]:
    from orchestrator.policy.packs.checks import check_pack

    if isinstance(entry, str) and read:
        key = entry
        try:
            entry = _load(read(entry))
        except ManifestError as error:
            raise ManifestError(f"{key}: {error}") from error
    check_pack(entry, key)
    return dict(entry)


def _checked_commands(commands: Mapping[str, Collection[str]]) -> dict[str, tuple[str, ...]]:
    _expect_table(commands, "commands")
    _expect_known_keys(commands, ("allow", "ask", "deny"), "commands.")
    for key, patterns in commands.items():
        is_list = isinstance(patterns, list | tuple) and all(isinstance(p, str) and p.strip() for p in patterns)
        _expect(is_list, f"commands.{key}", 'a list of commands, such as ["make deploy"]')
    return {key: tuple(patterns) for key, patterns in commands.items()}


def _load(source: str | bytes) -> Any:
    try:
        text = as_text(source).strip()
        # TOML never opens with a brace, and its `[table]` never holds an object.
        is_json = text.lstrip("[ \t\r\n").startswith(("{", "//", "/*")) or text in ("[]", "null")
        return load_json(text) if is_json else load_toml(as_text(source))
    except ValueError as error:
        raise ManifestError(f"the manifest is not valid JSON or TOML: {error}") from error


def _definition(name: str, entry: ToolDefinition | Mapping[str, Any]) -> ToolDefinition:
    key = f"tools.{name}"
    if not isinstance(entry, ToolDefinition):
        _expect_table(entry, key)
        _expect_known_keys(entry, _TOOL_KEYS, f"{key}.")
        _expect(entry.get("name", name) == name, f"{key}.name", f"its own key, {name!r}")
        entry = ToolDefinition(**{"name": name, "effects": None, **entry})
    _expect(entry.name == name, f"{key}.name", f"its own key, {name!r}")
    return entry


def _checked_metadata(metadata: Mapping[str, Any], key: str) -> dict[str, Any]:
    _expect_table(metadata, key)
    _expect(isinstance(metadata.get("shell", False), str | bool), f"{key}.shell", "an argument's name, true or false")
    _expect(isinstance(metadata.get("confirm_credentials", False), bool), f"{key}.confirm_credentials", "true or false")
    if "confirm_effects" in metadata:
        _expect_members(metadata["confirm_effects"], PRECEDENCE, f"{key}.confirm_effects")
    return dict(metadata)


def _expect(condition: object, key: str, wanted: str) -> None:
    if not condition:
        raise ManifestError(f"{key}: expected {wanted}")


def _expect_table(value: object, key: str) -> None:
    _expect(isinstance(value, dict | MappingProxyType), key, "an object (in TOML, a table)")


def _expect_known_keys(table: Mapping[str, Any], known: tuple[str, ...], prefix: str) -> None:
    for key in table:
        if key not in known:
            raise ManifestError(f"{prefix}{key}: unknown key; use {', '.join(known)}")


def _expect_members(values: Collection[object], members: tuple[str, ...], key: str) -> None:
    choices = ", ".join(members)
    _expect(isinstance(values, list | tuple | set | frozenset) and values, key, f"a list of one or more of {choices}")
    for value in values:
        if value not in members:
            raise ManifestError(f"{key}: expected one of {choices}, not {value!r}")
