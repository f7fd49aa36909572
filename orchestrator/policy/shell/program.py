"""Makes a handler of a row in a pack's `programs`. Sets of names are strings with spaces between the names."""

from __future__ import annotations

from importlib import import_module

from orchestrator.policy.effects import Effect
from orchestrator.policy.packs import row_for
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from orchestrator.policy.packs import Table
    from orchestrator.policy.shell.state import Call, Handler, Stream

OPERANDS = {
    "none": slice(0),
    "all": slice(None),
    "first": slice(1),
    "second": slice(1, 2),
    "last": slice(-1, None),
    "after_first": slice(1, None),
    "after_second": slice(2, None),
}


def load(module: str) -> ModuleType:
    return import_module(f"{__package__}.{module}")


def run_row(call: Call, row: Table) -> Stream | None:
    if "code" not in row and "kind" not in row:
        return _program(call, row)
    call.has_effect(*map(Effect, row.get("effects", "").split()))
    if "code" in row:
        module, _, name = row["code"].partition(".")
        handler: Handler = getattr(load(module), name)
        return handler(call)
    if row["kind"] == "alias":
        return call.runs([*row["command"].split(), *call.arguments])
    from orchestrator.policy.shell import wrappers

    return (wrappers.wrapper if row["kind"] == "wrapper" else wrappers.interpreter)(call, row)


def _program(call: Call, row: Table) -> Stream | None:
    if call.arguments in (["--help"], ["--version"]):
        call.has_effect(Effect.READ)
        return None
    values = " ".join(row.get(key, "") for key in ("values", "outputs", "folders", "chdir"))
    leading = Options(call.arguments, values, leading=True)
    if leading.operands and (inner := row_for(leading.operands[0], row.get("commands", {}))) is not None:
        _note_option_effects(call, row, leading)
        return run_row(call.within(leading.value(row.get("chdir", "")), leading.operands[1:]), inner)
    arguments = [word for word in call.arguments if word != "--" or not row.get("forwards")]
    options = Options(arguments, values, clusters=row.get("clusters", True))
    call = call.within(options.value(row.get("chdir", "")))
    call.has_effect(*map(Effect, row.get("effects", "read").split()))
    _note_option_effects(call, row, options)
    has_writing_form = row.keys() & {"outputs", "when", "also"} or row.get("operands") == "second"
    if has_writing_form and any(word.startswith(UNKNOWN) for word in options.operands):
        call.has_effect(Effect.EXECUTE)  # the word may turn out to ask for that form
    if not options.has("--help"):
        _note_writes(call, row, options)
    return None


def _note_option_effects(call: Call, row: Table, options: Options) -> None:
    call.has_effect(*(Effect(effect) for names, effect in row.get("also", {}).items() if options.has(names)))


def _note_writes(call: Call, row: Table, options: Options) -> None:
    call.writes(options.values(row.get("outputs", "")))
    call.writes(options.values(row.get("folders", "")), WriteKind.SOME)
    if options.has(row.get("unless", "")) or ("when" in row and not options.has(row["when"])):
        return
    change = WriteKind[row.get("change", "write").upper()]
    call.writes(options.operands[OPERANDS[row.get("operands", "none")]] or row.get("default", "").split(), change)
    call.writes(row.get("creates", "").split(), change)
    if options.operands:
        call.writes(row.get("edits", "").split())
