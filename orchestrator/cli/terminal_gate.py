"""The gate between a panel's epochs, for a person at a terminal."""

import contextlib
import os
from collections import defaultdict
from functools import partial

import anyio

from orchestrator.cli.progress import Progress
from orchestrator.cli.stderr import say
from orchestrator.engine.run import Listener
from orchestrator.ledger.issue import Issue
from orchestrator.panel.gate import Checkpoint, Decision, Gate
from orchestrator.reports import summary, wording
from sandbox.base.text import counted, decode, dollars, one_line

_STDIN = 0
_STDERR = 2
_ISSUES_LISTED = 30
_TITLE_CHARACTERS = 200
_DETAIL_CHARACTERS = 2000
_SHORTEST_ID_PREFIX = 4
_HELP = (
    "  Enter or go         read the surface again, with any fix that you have made, and run the next epoch",
    "  show N              an issue's evidence, by its number or id",
    "  dismiss N REASON    close an issue",
    "  guide TEXT          tell the reviewers something",
    "  stop                end the panel here",
)
_GO = ("", "go", "c", "continue", "y", "yes")
_STOP = ("stop", "s", "q", "quit", "abort", "n", "no")


def terminal_gate(listener: Listener) -> Gate | None:
    """None unless somebody could see the question and answer it."""
    return partial(_gate, listener) if os.isatty(_STDIN) and os.isatty(_STDERR) else None


async def _gate(listener: Listener, checkpoint: Checkpoint) -> Decision:
    if _in_background():
        return Decision()
    with listener.paused() if isinstance(listener, Progress) else contextlib.nullcontext():
        _present(checkpoint)
        return await _converse(checkpoint.issues)


def _in_background() -> bool:
    """Reading the terminal would suspend such a job until somebody noticed."""
    try:
        return os.tcgetpgrp(_STDIN) != os.getpgrp()
    except OSError:
        return False


def _present(checkpoint: Checkpoint) -> None:
    voters = defaultdict(list)
    for reviewer in checkpoint.reviewers:
        voters[summary.vote(reviewer)].append(reviewer.persona)
    usage, issues = checkpoint.usage, checkpoint.issues
    spend = f"{usage.tokens:,} tokens" + (f", {dollars(usage.cost_usd)}" if usage.cost_usd else "")
    say("")
    say(f"Epoch {checkpoint.epoch} is over: {counted(len(issues), 'open issue')}, {spend} so far.")
    for vote, names in voters.items():
        say(f"  {vote}: {', '.join(names)}")
    say("")
    for number, issue in enumerate(issues[:_ISSUES_LISTED], 1):
        ruling = f", {issue.ruling.ruling}" if issue.ruling else ""
        title = one_line(issue.title, _TITLE_CHARACTERS)
        say(f"{number:>3}. {issue.severity}  {wording.place(issue)}  {title}  [{issue.id}{ruling}]")
    if len(issues) > _ISSUES_LISTED:
        say(f"     and {len(issues) - _ISSUES_LISTED:,} more")
    if issues:
        say("")
    for line in _HELP:
        say(line)


async def _converse(issues: tuple[Issue, ...]) -> Decision:
    dismissed: dict[str, str] = {}
    guidance: list[str] = []
    while (line := await _ask("gate> ")) is not None:
        word, _, rest = line.partition(" ")
        word, rest = word.lower(), rest.strip()
        if word in _STOP and not rest:
            break
        if word in _GO and rest in ("", "on"):
            return Decision(dismiss=dismissed, guidance="\n".join(guidance))
        if word in ("guide", "guidance", "g"):
            if text := rest or await _ask("guidance> "):
                guidance.append(text)
                say("The next epochs will be told.")
        elif word in ("dismiss", "d"):
            dismissed |= await _dismissal(issues, rest)
        elif word == "show":
            if issue := _named(issues, rest):
                _show(issue)
        else:
            say("Type go, show N, dismiss N REASON, guide TEXT or stop.")
    return Decision(stop=True, dismiss=dismissed, guidance="\n".join(guidance))


async def _dismissal(issues: tuple[Issue, ...], words: str) -> dict[str, str]:
    name, _, reason = words.partition(" ")
    if (issue := _named(issues, name)) is None:
        return {}
    if not (reason := reason.strip() or await _ask("reason> ") or ""):
        say("An issue is dismissed only with a reason; it stays open.")
        return {}
    say(f"Dismissed: {one_line(issue.title, _TITLE_CHARACTERS)}")
    return {issue.id: reason}


def _show(issue: Issue) -> None:
    for label, text in [("Code", wording.quote(issue)), *wording.details(issue)]:
        if text:
            say(f"  {label:<8}{one_line(text, _DETAIL_CHARACTERS)}")


def _named(issues: tuple[Issue, ...], name: str) -> Issue | None:
    """The issue with this number in the list, or the only one whose id begins so. Otherwise it tells the person."""
    for number, issue in enumerate(issues, 1):
        if name.rstrip(".") == str(number):
            return issue
    matches = [issue for issue in issues if issue.id.startswith(name)]
    if len(name) >= _SHORTEST_ID_PREFIX and len(matches) == 1:
        return matches[0]
    say("Name one open issue, by its number or its id.")
    return None


async def _ask(prompt: str) -> str | None:
    """None once the terminal has closed. A signal can cancel the wait, which it could not with `input`."""
    line = b""
    with contextlib.suppress(OSError):
        os.write(_STDERR, prompt.encode())
        while not line.endswith(b"\n"):
            await anyio.wait_readable(_STDIN)
            if not (typed := os.read(_STDIN, 1)):
                break
            line += typed
    if line.endswith(b"\n"):
        return decode(line).strip()
    say("")
    return None
