"""`orchestrate phase init` and `prepare-analysis`: what comes before a phase is approved."""

import shlex
from pathlib import Path

import click

from orchestrator.cli.phase_common import FILE, announce, named_root, project_root, root_option
from orchestrator.cli.stderr import complain
from orchestrator.cli.tables import show_json
from orchestrator.workflow import store
from orchestrator.workflow.paths import is_home
from orchestrator.workflow.record import LEVELS
from sandbox.base.errors import UsageError
from sandbox.base.json_files import read_json_object

_ALIASES = [level.alias for level in LEVELS]
_LEVEL = click.IntRange(0, len(LEVELS) - 1)


@click.command()
@click.option("--objective", required=True, help="What the phase is for, in one sentence.")
@click.option("--files", required=True, multiple=True, help="Files, folders, globs. Repeatable or comma-separated.")
@click.option("--proof", required=True, metavar="COMMAND", help="The shell command whose exit code proves the work.")
@click.option("--level", type=_LEVEL, help="The risk, which sets the gates.  [default: 0]")
@click.option("--audit", type=click.Choice(_ALIASES), default="none", help="Names for levels 0 to 3; --level wins.")
@click.option("--full-suite", is_flag=True, help="The proof runs the whole test suite, as levels 2 and 3 require.")
@click.option("--inherited-from", help="The phase that this one continues.")
@click.option("--require-analysis", is_flag=True, help="Open and close only with the four flags below.")
@click.option("--analysis-context", default="", metavar="NAME", help="The Multidim context of the analysis.")
@click.option(
    "--analysis-depth",
    type=click.Choice(["", "core", "deep", "full"]),
    default="",
    metavar="core|deep|full",
    help="The depth of the analysis, which must be that of the level.",
)
@click.option("--analysis-axes", multiple=True, help="The axes of the analysis. Repeatable or comma-separated.")
@click.option("--analysis-ref", default="", metavar="artifact://STORE/ID", help="From `prepare-analysis`.")
@root_option
def init(
    objective: str,
    files: tuple[str, ...],
    proof: str,
    level: int | None,
    audit: str,
    full_suite: bool,
    inherited_from: str | None,
    require_analysis: bool,
    analysis_context: str,
    analysis_depth: str,
    analysis_axes: tuple[str, ...],
    analysis_ref: str,
) -> int:
    """Declare a phase in this folder: its objective, the files it may change, and its proof."""
    from orchestrator.workflow import analysis, declaration

    root = named_root() or _root_for_new_phase()
    axes = [axis.strip() for listed in analysis_axes for axis in listed.split(",") if axis.strip()]
    phase = declaration.init(
        root,
        objective=objective,
        files=files,
        proof=proof,
        level=_ALIASES.index(audit) if level is None else level,
        full_suite=full_suite,
        inherited_from=inherited_from,
        require_analysis=require_analysis,
        analysis=analysis.metadata(
            root, context=analysis_context.strip(), depth=analysis_depth, axes=axes, reference=analysis_ref.strip()
        ),
    )
    if analysis.is_unfilled(root, phase):
        complain(
            "the referenced frame has not been filled in; `prepare-analysis --analysis FILE` validates a filled one"
        )
    if is_home(str(root)):
        complain("this is your home folder, where the hooks ignore a phase")
    return announce(root, "PHASE_PENDING")


@click.command("prepare-analysis")
@click.option("--subject", required=True, help="What to analyse.")
@click.option("--level", type=_LEVEL, default=0, help="Sets the depth: core at 0 and 1, deep at 2, full at 3.")
@click.option("--context", help="Use this Multidim context instead of routing by the subject's words.")
@click.option("--analysis", "filled", type=FILE, help="The filled analysis: it is validated, and kept with the frame.")
@root_option
def prepare_analysis(subject: str, level: int, context: str | None, filled: Path | None) -> int:
    """Store a Multidim frame in the project, and print what `init --require-analysis` needs."""
    from orchestrator.workflow import artifacts

    root = named_root() or _root_of_open_phase() or Path.cwd()
    analysis = read_json_object(filled) if filled else None
    prepared = artifacts.prepare(root, subject, level=level, context=context, filled=analysis)
    show_json(prepared)
    if not prepared["filled"]:
        complain(
            "write the analysis that the frame at artifact_path asks for to a new FILE; repeat with --analysis FILE"
        )
    flags = ["--level", str(level), "--require-analysis", "--analysis-context", prepared["context"]]
    flags += ["--analysis-depth", prepared["depth"], "--analysis-axes", ",".join(prepared["axes"])]
    complain(f"for init: {shlex.join([*flags, '--analysis-ref', prepared['analysis_ref']])}")
    return 0


def _root_for_new_phase() -> Path:
    if governing := _root_of_open_phase():
        raise UsageError(f"a phase is already open in {governing}; close it or reset it first")
    return Path.cwd()


def _root_of_open_phase() -> Path | None:
    """The folder at or above this one whose phase is open."""
    root = project_root()
    phase = store.load(root)
    return root if phase and phase.active else None
