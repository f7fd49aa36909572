"""One row of the table of programs."""

from __future__ import annotations

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN, Change
from orchestrator.policy.shell.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

ALL, FIRST, SECOND, LAST, AFTER_FIRST = slice(None), slice(1), slice(1, 2), slice(-1, None), slice(1, None)
NONE = slice(0)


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
    when       options without which it leaves `operands` and `creates` alone; `unless`, options with which it does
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
        change: Change = Change.WRITE,
        default: str = "",
        creates: str = "",
        when: str = "",
        unless: str = "",
        clusters: bool = True,
        forwards: bool = False,
        commands: dict[str, Handler] | None = None,
    ) -> None:
        self.effects = effects or (Effect.READ,)
        self.values = f"{values} {outputs} {folders} {chdir}"
        self.outputs, self.folders, self.chdir, self.also = outputs, folders, chdir, also or {}
        self.operands, self.change, self.default, self.creates = operands, change, default, creates
        self.when, self.unless, self.clusters, self.forwards = when, unless, clusters, forwards
        self.commands = commands or {}

    def __call__(self, call: Call) -> Stream | None:
        if call.arguments in (["--help"], ["--version"]):
            call.has_effect(Effect.READ)
            return None
        if handed_on := self._subcommand(call):
            return handed_on[0](handed_on[1])
        arguments = [word for word in call.arguments if word != "--" or not self.forwards]
        options = Options(arguments, self.values, clusters=self.clusters)
        call = call.within(options.value(self.chdir))
        call.has_effect(*self.effects, *(effect for names, effect in self.also.items() if options.has(names)))
        has_writing_form = self.outputs or self.when or self.also or self.operands == SECOND
        if has_writing_form and any(word.startswith(UNKNOWN) for word in options.operands):
            call.has_effect(Effect.EXECUTE)  # the word may turn out to ask for that form
        if not options.has("--help"):
            self._note_writes(call, options)
        return None

    def _subcommand(self, call: Call) -> tuple[Handler, Call] | None:
        options = Options(call.arguments if self.commands else [], self.values, leading=True)
        for names, handler in self.commands.items():
            if options.operands and options.operands[0] in names.split():
                call = call.within(options.value(self.chdir), options.operands[1:])
                call.has_effect(*(effect for names, effect in self.also.items() if options.has(names)))
                return handler, call
        return None

    def _note_writes(self, call: Call, options: Options) -> None:
        call.writes(options.values(self.outputs))
        call.writes(options.values(self.folders), Change.SOME)
        if options.has(self.unless) or (self.when and not options.has(self.when)):
            return
        call.writes((options.operands[self.operands] or self.default.split()) + self.creates.split(), self.change)
