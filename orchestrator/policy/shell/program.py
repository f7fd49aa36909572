"""One row of the table of programs. The rows themselves are in `utilities`, `toolchains` and `git`."""

from __future__ import annotations

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

# Which operands a program changes.
NONE = slice(0)
ALL = slice(None)
FIRST = slice(1)
SECOND = slice(1, 2)
LAST = slice(-1, None)
AFTER_FIRST = slice(1, None)


class Program:
    """What a program does, by its options and operands. Sets of names are strings with spaces between the names.

    effects    what it always does
    values     options that take a value, beside those below
    outputs    options that name a file it writes
    folders    options that name a folder it writes into
    chdir      options that name the folder it works in
    also       further effects, by the options that bring them
    operands   which operands it changes, and `change` how; `default` stands in when there are none
    creates    files that it writes without being told to
    edits      files that it writes only when it is given an operand, as `npm install NAME` does package.json
    when       options that it needs in order to write `operands`, `creates` and `edits`
    unless     options that keep it from writing them
    clusters   false if `-abc` is one option, not three
    forwards   true if what follows `--` are options too, for the tool that it starts
    commands   rows for its subcommands; its own row serves for the others
    """

    def __init__(
        self,
        *effects: Effect,
        values: str = "",
        outputs: str = "",
        folders: str = "",
        chdir: str = "",
        also: dict[str, Effect] | None = None,
        operands: slice = NONE,
        change: WriteKind = WriteKind.WRITE,
        default: str = "",
        creates: str = "",
        edits: str = "",
        when: str = "",
        unless: str = "",
        clusters: bool = True,
        forwards: bool = False,
        commands: dict[str, Handler] | None = None,
    ) -> None:
        self.effects = effects or (Effect.READ,)
        self.values = f"{values} {outputs} {folders} {chdir}"
        self.outputs = outputs
        self.folders = folders
        self.chdir = chdir
        self.also = also or {}
        self.operands = operands
        self.change = change
        self.default = default
        self.creates = creates
        self.edits = edits
        self.when = when
        self.unless = unless
        self.clusters = clusters
        self.forwards = forwards
        self.commands = commands or {}

    def __call__(self, call: Call) -> Stream | None:
        if call.arguments in (["--help"], ["--version"]):
            call.has_effect(Effect.READ)
            return None
        if self.commands:
            leading = Options(call.arguments, self.values, leading=True)
            if leading.operands and (handler := row_for(leading.operands[0], self.commands)):
                self._note_option_effects(call, leading)
                return handler(call.within(leading.value(self.chdir), leading.operands[1:]))
        arguments = [word for word in call.arguments if word != "--" or not self.forwards]
        options = Options(arguments, self.values, clusters=self.clusters)
        call = call.within(options.value(self.chdir))
        call.has_effect(*self.effects)
        self._note_option_effects(call, options)
        has_writing_form = self.outputs or self.when or self.also or self.operands == SECOND
        if has_writing_form and any(word.startswith(UNKNOWN) for word in options.operands):
            call.has_effect(Effect.EXECUTE)  # the word may turn out to ask for that form
        if not options.has("--help"):
            self._note_writes(call, options)
        return None

    def _note_option_effects(self, call: Call, options: Options) -> None:
        call.has_effect(*(effect for names, effect in self.also.items() if options.has(names)))

    def _note_writes(self, call: Call, options: Options) -> None:
        call.writes(options.values(self.outputs))
        call.writes(options.values(self.folders), WriteKind.SOME)
        if options.has(self.unless) or (self.when and not options.has(self.when)):
            return
        call.writes(options.operands[self.operands] or self.default.split(), self.change)
        call.writes(self.creates.split(), self.change)
        if options.operands:
            call.writes(self.edits.split())


def row_for(name: str, table: dict[str, Handler]) -> Handler | None:
    return next((handler for names, handler in table.items() if name in names.split()), None)
