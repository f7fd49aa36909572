"""Writes docs/reference.md from the commands, settings, phases, rules and reasons: `make reference`."""

import itertools
import re

import click

from orchestrator.cli.main import COMMANDS, cli
from orchestrator.settings.table import SPECS, Topic, flag_of
from skills_index.catalogue import PHASES, Plane
from tests.support.programs import ROOT
from workers.contract.outcome import OmissionReason, Reason
from workers.contract.rule_file import RuleKind
from workers.user_rules.bundled import bundled_files
from workers.user_rules.index import described

PAGE = ROOT / "docs/reference.md"

INTRODUCTION = """\
# Reference

This page lists the [commands](#commands), the [settings](#settings) that they share, and an audit's [phases](#phases),
[rules](#rules) and [reasons](#reasons). `make reference` writes it from the code, so do not edit it. Each command's
`--help` adds examples.
"""
ABOUT_SETTINGS = """\
## Settings

Each of these is also a variable, a key in a file and a library keyword: see [Configuration](configuration.md).
"""
ABOUT_PHASES = """\
## Phases

`--only` and `--skip` take these numbers, names and groups. Bold phases run [programs](scanners.md), and the others are
reviews by a model. Those with † [run the target's code](scanners.md#the-targets-tests), and only when asked.
"""
ABOUT_RULES = """\
## Rules

`orchestrate rules list` adds each rule's title, severity, CWE and languages, and `orchestrate explain RULE` shows it
with examples. In a finding, the id of a flow rule has its language in front, as in `py-sql-injection`.
"""
TOPICS = {
    Topic.AUDIT: "Audit",
    Topic.SCOPE: "Scope",
    Topic.VERDICT: "Verdict",
    Topic.LIMITS: "Limits",
    Topic.AGENT: "Agent",
    Topic.SKILLS: "Skills",
    Topic.SANDBOX: "Sandbox",
    Topic.PANEL: "Panel",
    Topic.BATCH: "Batch",
}
SETTINGS = {flag_of(name): spec for name, spec in SPECS.items() if spec.topic is not Topic.FILE_ONLY}
SHARED_BY = 4
"""A flag that this many commands describe alike is listed once."""


def commands(group=cli, path="orchestrate"):
    """Each command that does something, with the words that call it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if command.hidden:
            continue
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")


def flags_of(command):
    """For each flag, its usage and meaning as `--help` has them."""
    context = click.Context(command)
    options = (param for param in command.params if isinstance(param, click.Option) and not param.hidden)
    return {max(option.opts, key=len): option.get_help_record(context) for option in options}


def table(records):
    cells = [(f"`{usage}`", re.sub(r" {2,}", " ", meaning)) for usage, meaning in records]
    rows = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells]
    return "\n".join(["| Flag | Meaning |", "|---|---|", *rows, ""])


def settings_among(flags):
    """A topic's link stands for all its flags."""
    for topic, title in TOPICS.items():
        whole = [flag for flag, spec in SETTINGS.items() if spec.topic is topic]
        taken = [flag for flag in whole if flag in flags]
        lacking = [f"`{flag}`" for flag in whole if flag not in flags]
        if len(taken) > len(lacking):
            yield f"[{title.lower()}](#{title.lower()})" + (f" (without {', '.join(lacking)})" if lacking else "")
        else:
            yield from (f"`{flag}`" for flag in taken)


def section(path, command, common):
    flags = flags_of(command)
    settings = [flag for flag, (_, meaning) in flags.items() if flag in SETTINGS and meaning == SETTINGS[flag].help]
    own = [record for flag, record in flags.items() if flag not in settings and record not in common]
    shared = [*(f"`{flag}`" for flag, record in flags.items() if record in common), *settings_among(settings)]
    arguments = [piece for piece in command.collect_usage_pieces(click.Context(command)) if piece != "[OPTIONS]"]
    summary = COMMANDS.get(path.removeprefix("orchestrate ")) or command.get_short_help_str(limit=200)
    yield f"### `{' '.join([path.removeprefix('orchestrate '), *arguments])}`\n"
    yield summary + (f" Shared flags: {', '.join(shared)}." if shared else "") + "\n"
    if own:
        yield table(own)


def named(phase):
    name = f"{phase.ordinal} {phase.skill}"
    return (name if phase.plane is Plane.MODEL else f"**{name}**") + (" †" if phase.runs_target_code else "")


def phases():
    rows = [
        f"| {group} | {', '.join(map(named, members))} |"
        for group, members in itertools.groupby(PHASES, lambda phase: phase.group)
    ]
    return "\n".join(["| Group | Phases |", "|---|---|", *rows, ""])


def listed_names(names):
    return ", ".join(f"`{name}`" for name in names)


def rules():
    every = list(described(bundled_files()))
    rows = [
        f"| {kind} | {listed_names(sorted({rule.id for rule in every if rule.kind is kind}))} |" for kind in RuleKind
    ]
    return "\n".join(["| Kind | Rules |", "|---|---|", *rows, ""])


def reasons():
    gaps = [reason for reason in OmissionReason if reason.is_gap]
    return (
        "## Reasons\n\n"
        f"In a JSON report, the `reason` of a phase or a job is one of {listed_names(Reason)}.\n\n"
        f"A file under `coverage.omitted` should have been read if its reason is one of {listed_names(gaps)}. "
        "With `--strict`, such a file makes the run INCOMPLETE. "
        f"The other reasons are {listed_names(reason for reason in OmissionReason if reason not in gaps)}.\n"
    )


def render():
    listed = list(commands())
    records = [record for _, command in listed for flag, record in flags_of(command).items() if flag not in SETTINGS]
    common = [record for record in dict.fromkeys(records) if records.count(record) >= SHARED_BY]
    parts = [INTRODUCTION, "## Commands\n", "Several commands take these flags.\n", table(common)]
    for path, command in listed:
        parts += section(path, command, common)
    parts.append(ABOUT_SETTINGS)
    for topic, title in TOPICS.items():
        specs = [(flag, spec) for flag, spec in SETTINGS.items() if spec.topic is topic]
        parts += [f"### {title}\n", table((f"{flag} {spec.metavar}".strip(), spec.help) for flag, spec in specs)]
    return "\n".join([*parts, ABOUT_PHASES, phases(), ABOUT_RULES, rules(), reasons()])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
