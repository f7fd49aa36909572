"""`orchestrate task`: the user's own coding agent takes the reviews of a run, and hands in its replies."""

import sys
from pathlib import Path

import click
from attrs import asdict

from orchestrator.cli.driving import remembered_destination
from orchestrator.cli.interruptible import run_interruptibly
from orchestrator.cli.options import complete_run_id, state_dir_option, table_format_option
from orchestrator.cli.output import write_stdout
from orchestrator.cli.tables import show_json, show_text
from orchestrator.engine.store import RunFolder, Store
from orchestrator.reports import summary
from orchestrator.stored_runs import kinds, tasks
from orchestrator.stored_runs.tasks import Offer, Progress, Task
from sandbox.base.errors import UsageError
from sandbox.base.files import file_or_stdin, read_user_text, real_path
from sandbox.base.text import counted, printable

EXAMPLES = """\b
Examples:
  orchestrate run --agent host                  do all that needs no model, and wait
  orchestrate task next                         one prompt
  orchestrate task next --count 8 --format json
  orchestrate task submit TASK_ID < reply.json
  orchestrate task skill > .claude/skills/orchestrate-review/SKILL.md
"""


@click.group(epilog=EXAMPLES)
def command() -> None:
    """Review for a run or panel that was started with --agent host."""


@command.command("next")
@click.argument("run_id", required=False, shell_complete=complete_run_id)
@click.option("-n", "--count", type=click.IntRange(min=1), default=1, metavar="N", help="Take up to N.  [default: 1]")
@click.option("--again", is_flag=True, help="Also take those that were handed out in the last 30 minutes.")
@click.option("--all-runs", is_flag=True, help="Serve every run of the state folder, as `eval` needs.")
@click.option("--no-prompt", is_flag=True, help="Name each prompt's file without printing it, to pass it on.")
@table_format_option
@state_dir_option
def next_(
    run_id: str | None,
    count: int,
    again: bool,
    all_runs: bool,
    no_prompt: bool,
    output_format: str,
    state_dir: Path | None,
) -> int:
    """Hand out open tasks, by default of the latest run with --agent host. Nobody else is given the same ones."""
    if run_id and all_runs:
        raise click.UsageError("Give RUN_ID or --all-runs, not both.")
    store = Store.at(state_dir)
    latest = tasks.find_run(store, run_id)
    offers: list[Offer] = []
    taken: list[Task] = []
    runs = (tasks.host_runs(store) if all_runs else None) or [latest]
    for run in runs:
        if len(taken) < count:
            lease = 0 if again else tasks.LEASE_SECONDS
            offers.append(run_interruptibly(tasks.next_tasks, store, run, count - len(taken), lease))
            taken += offers[-1].tasks
    state = min((offer.state for offer in offers), key=list(Progress).index)
    unanswered = sum(offer.unanswered for offer in offers)
    unanswered += sum(tasks.unanswered_in(run, run.load()) for run in runs[len(offers) :])
    # Whoever serves many runs may be meant not to learn what they found.
    report = _deliver(latest, store) if state is Progress.DONE and not all_runs else None
    if output_format == "json":
        document = {"state": state, "unanswered": unanswered, "tasks": [_fields(task, no_prompt) for task in taken]}
        show_json(document | ({} if all_runs else {"run_id": latest.run_id}) | (report or {}))
    elif taken:
        option = f" --state-dir {printable(str(store.root))}" if state_dir else ""
        show_text("\n".join(_text(task, option, no_prompt) for task in taken))
    elif state is Progress.WAITING:
        show_text(_why_waiting(unanswered))
    else:
        ending = (
            f" {report['verdict']}: {report['headline']}. See `orchestrate report {latest.run_id}`." if report else ""
        )
        show_text(f"No task is left.{ending}\n")
    return 0


def _deliver(run: RunFolder, store: Store) -> dict[str, object]:
    """The files that the run was asked for still hold the report of the moment when it began to wait."""
    state = run.load()
    report = kinds.report_of(run, state)
    remembered_destination(state).write_files(report, store.root)
    return {"verdict": report.verdict, "exit_code": report.exit_code, "headline": summary.headline(report)}


def _fields(task: Task, no_prompt: bool) -> dict[str, object]:
    fields = asdict(task) | {"folder": str(task.folder), "prompt_file": str(task.prompt_file)}
    return {name: value for name, value in fields.items() if not (no_prompt and name == "prompt")}


def _text(task: Task, option: str, no_prompt: bool) -> str:
    lines = [
        f"=== Task {task.id}: {printable(task.worker)} ({task.role})",
        f"Working folder: {printable(str(task.folder))}",
        f"Prompt file: {printable(str(task.prompt_file))}",
        f"Reply with: orchestrate task submit {task.id}{option} < REPLY_FILE",
        *(() if no_prompt else ("", printable(task.prompt, multiline=True))),
    ]
    return "\n".join(lines) + "\n"


def _why_waiting(unanswered: int) -> str:
    if not unanswered:
        return "Another process is working on the run. Ask again shortly.\n"
    return f"The run waits for {counted(unanswered, 'task')} already handed out. If one was lost, pass --again.\n"


@command.command()
@click.argument("task_id")
@click.argument("file", default="-")
@table_format_option
@state_dir_option
def submit(task_id: str, file: str, output_format: str, state_dir: Path | None) -> int:
    """Hand in the reply to a task, from FILE or stdin. One that is no review is refused, and can be sent again."""
    store = Store.at(state_dir)
    if file == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("no reply was given; name its file, or pipe it in")
    reviewed = Path(tasks.find_task(store, task_id).record().folder)
    # For stdin too: the shell may have opened such a file.
    source = file_or_stdin(file)
    reply = read_user_text(source)
    if real_path(source).is_relative_to(reviewed):
        raise UsageError(
            f"{real_path(source)} is inside the code under review, which would make every task out of date; "
            "move it out of there, and submit it again"
        )
    receipt = run_interruptibly(tasks.submit, store, task_id, reply)
    if output_format == "json":
        show_json(asdict(receipt))
    else:
        show_text(receipt.in_words("Go on with `orchestrate task next`.") + "\n")
    return 0


@command.command()
def skill() -> int:
    """Print the SKILL.md that teaches a coding agent this loop."""
    write_stdout((Path(__file__).parents[1] / "review" / "SKILL.md").read_text(encoding="utf-8"))
    return 0
