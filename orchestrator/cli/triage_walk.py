"""Triage on a terminal: one issue at a time, one key for each decision. Each is written before the next is shown."""

import contextlib
import os
import termios
import tty
from collections.abc import Callable, Container

from attrs import define, field

from orchestrator.cli.output import stdout_screen
from orchestrator.cli.tables import show_text
from orchestrator.ledger.folding import is_folded, places_of
from orchestrator.ledger.issue import Issue
from orchestrator.ledger.suppressions import Decision
from orchestrator.reports import issue_text
from orchestrator.stored_runs.triage import Choice, Triage
from sandbox.base.errors import UsageError
from sandbox.base.text import counted, printable

_DECISIONS = {"f": Decision.FALSE_POSITIVE, "a": Decision.ACCEPTED, "l": Decision.LATER}
_PLACES_SHOWN = 10
_STDIN = 0
_ESCAPE, _END_OF_INPUT = "\x1b", ("", "\x04", "\0")
"""On Linux, a Ctrl-D that was pressed before the prompt is read as a NUL."""


@define
class Walk:
    triage: Triage
    issues: list[Issue]
    choose: Callable[..., Choice]
    """Makes a choice from a decision and a reason."""
    _decided: dict[str, Decision] = field(factory=dict, init=False)
    _reasons: dict[Decision, str] = field(factory=dict, init=False)

    def run(self) -> None:
        report = self.triage.listing.report
        _say(f"{counted(len(self.issues), 'issue')} to decide on in {self.triage.listing.root} ({report.run_id}).")
        # Importing it gives `input` line editing.
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401
        position = 0
        try:
            with contextlib.suppress(EOFError):
                while position < len(self.issues):
                    position = self._visit(position)
        finally:
            if self._decided:
                saved = counted(len(self._decided), "decision")
                _say("", f"{saved} saved in {self.triage.file}. {self.triage.when_it_counts()}")

    def _visit(self, position: int) -> int:
        """Returns the position to go on from."""
        issue = self.issues[position]
        earlier = f", decided as {self._decided[issue.id]}" if issue.id in self._decided else ""
        _say("", f"--- {position + 1:,} of {len(self.issues):,}{earlier} ---")
        show_text(issue_text.render(issue, stdout_screen(), _PLACES_SHOWN))
        while True:
            key = self._key(issue)
            try:
                if key in _DECISIONS and self._decide(issue, _DECISIONS[key]):
                    return position + 1
                if key == "o":
                    self._leave_open(issue)
                    return position + 1
            except UsageError as error:
                _say(f"Not recorded: {error}")
            match key:
                case "s":
                    return position + 1
                case "b":
                    return max(position - 1, 0)
                case "p":
                    self.issues[position : position + 1] = places_of(issue)
                    return position
                case "q":
                    return len(self.issues)

    def _key(self, issue: Issue) -> str:
        keys = {"f": "false positive", "a": "accepted", "l": "later"} if self.triage.can_close(issue) else {}
        if not keys:
            _say("", "The repository's own file cannot silence an UGLY issue.")
        if issue.id in self._decided or not issue.is_open:
            keys["o"] = "open again"
        elif is_folded(issue):
            keys["p"] = "place by place"
        keys |= {"s": "skip", "b": "back", "q": "quit"}
        key = _pressed("\n" + "  ".join(f"[{key}]{name[1:]}" for key, name in keys.items()) + " > ", keys)
        _say(keys[key])
        return key

    def _decide(self, issue: Issue, decision: Decision) -> bool:
        """False if the person gave no reason."""
        last = self._reasons.get(decision)
        hint = f"Enter for {printable(last)!r:.50}, - to cancel" if last else "Enter to cancel"
        reason = input(f"Reason ({hint}): ").strip() or last
        if not reason or reason == "-":
            return False
        # Kept first, so that it need not be typed again if the file cannot be written.
        self._reasons[decision] = reason
        self.triage.decide([issue], self.choose(decision=decision, reason=reason))
        self._decided[issue.id] = decision
        return True

    def _leave_open(self, issue: Issue) -> None:
        self.triage.reopen([issue.id])
        self._decided.pop(issue.id, None)


def _pressed(prompt: str, keys: Container[str]) -> str:
    """`click.getchar` would drop a key that is pressed between the prompt and its call."""
    before = termios.tcgetattr(_STDIN)
    tty.setcbreak(_STDIN, termios.TCSANOW)
    try:
        show_text(prompt)
        while (key := os.read(_STDIN, 1).decode("latin-1").lower()) not in keys:
            if key in _END_OF_INPUT:
                raise EOFError
            if key == _ESCAPE:
                # An arrow key sends a sequence that ends in a letter.
                termios.tcflush(_STDIN, termios.TCIFLUSH)
        return key
    finally:
        termios.tcsetattr(_STDIN, termios.TCSANOW, before)


def _say(*lines: str) -> None:
    show_text("".join(f"{printable(line)}\n" for line in lines))
