"""Every setting. `fail_on` here is `--fail-on`, `ORCHESTRATE_FAIL_ON`, `fail-on` in a file, and a library keyword."""

import enum
from collections.abc import Mapping
from typing import Any

import attrs
from attrs import frozen
from cattrs.gen import make_dict_unstructure_fn

from orchestrator.ledger.suppressions import Suppression
from orchestrator.reports.formats import FORMATS
from orchestrator.settings import values
from orchestrator.settings.values import Parser, one_of, several
from sandbox.isolation import Isolation
from workers.contract.finding import Severity
from workers.contract.records import converter
from workers.contract.rule_file import RuleFile
from workers.scanners.tool_spec import ToolSpec


class Topic(enum.Enum):
    """Commands take their flags by topic."""

    LIMITS = enum.auto()
    """These may also be changed when a run is resumed."""
    VERDICT = enum.auto()
    SANDBOX = enum.auto()
    SCOPE = enum.auto()
    AUDIT = enum.auto()
    SKILLS = enum.auto()
    AGENT = enum.auto()
    PANEL = enum.auto()
    BATCH = enum.auto()
    FILE_ONLY = enum.auto()
    """Tables in a file, which have parsers of their own, and neither a flag nor a variable."""


CHANGEABLE = (Topic.LIMITS, Topic.SANDBOX, Topic.BATCH)
"""The topics of the settings that `resume` takes anew. The others decide what the results mean."""
AUDIT_TOPICS = (Topic.AUDIT, Topic.SCOPE, Topic.VERDICT, Topic.LIMITS, Topic.AGENT, Topic.SKILLS, Topic.SANDBOX)
PANEL_TOPICS = (Topic.PANEL, Topic.SCOPE, Topic.VERDICT, Topic.LIMITS, Topic.AGENT, Topic.SANDBOX)


@frozen
class Spec:
    topic: Topic
    parse: Parser
    metavar: str
    """Empty for a switch."""
    help: str
    flag: str | None = None
    """Where it is not the setting's own name."""

    @property
    def takes_path(self) -> bool:
        return self.metavar in ("PATH", "DIR", "FILE", "REPORT")


def _setting(default: object, topic: Topic, parse: Parser, metavar: str, about: str, *, flag: str | None = None) -> Any:
    return attrs.field(default=default, metadata={"spec": Spec(topic, parse, metavar, about, flag)})


def _switch(topic: Topic, about: str) -> Any:
    return _setting(False, topic, values.switch, "", about)


def _tables(about: str) -> Any:
    return _setting((), Topic.FILE_ONLY, tuple, "", about)


_WORDS = several(values.text, separator=",")
_PATHS = several(values.path)


@frozen(kw_only=True)
class Settings:
    jobs: int | None = _setting(
        None, Topic.LIMITS, values.count, "N", "Workers at once.  [default: one scanner a core, and 8 agents]"
    )
    timeout: float = _setting(
        1200.0, Topic.LIMITS, values.seconds, "SECONDS", "Limit for each worker.  [default: 1200]"
    )
    time_budget: float | None = _setting(
        None, Topic.LIMITS, values.seconds, "SECONDS", "Limit for the whole run, resumes included."
    )
    token_budget: float | None = _setting(
        None,
        Topic.LIMITS,
        values.tokens,
        "TOKENS",
        "Input and output tokens for the whole run; `none` lifts the default.",
    )
    cost_budget: float | None = _setting(
        None, Topic.LIMITS, values.dollars, "USD", "Spend for the whole run; `none` lifts the default."
    )
    memory_limit: int | None = _setting(
        None, Topic.LIMITS, values.count, "MIB", "Resident memory of each worker.  [default: half of the machine's]"
    )
    keep_going: bool = _switch(Topic.LIMITS, "Finish the run even after an UGLY finding.")

    fail_on: Severity = _setting(
        Severity.BLOCKER,
        Topic.VERDICT,
        one_of(Severity),
        "SEVERITY",
        "The least severity that fails.  [default: BLOCKER]",
    )
    strict: bool = _switch(Topic.VERDICT, "Degraded or skipped phases and unparsable files make the run INCOMPLETE.")
    baseline: str | None = _setting(
        None, Topic.VERDICT, values.path, "REPORT", "Fail only on issues that REPORT lacks."
    )
    suppress: tuple[Suppression, ...] = _tables("Issues to suppress, each with a reason.")

    isolation: Isolation | None = _setting(
        None,
        Topic.SANDBOX,
        one_of(Isolation),
        "KIND",
        "Demand bubblewrap, landlock or advisory.  [default: the strongest]",
    )
    mount: tuple[str, ...] = _setting(
        (), Topic.SANDBOX, _PATHS, "PATH", "Let workers read PATH, or write it too as PATH:rw. Repeatable."
    )
    pass_env: tuple[str, ...] = _setting(
        (),
        Topic.SANDBOX,
        several(values.variable_name, separator=","),
        "NAME",
        "Pass a variable to workers. Repeatable.",
    )
    no_cache: bool = _switch(Topic.SANDBOX, "Do not use cached results.")

    exclude: tuple[str, ...] = _setting(
        (), Topic.SCOPE, several(values.text), "PATTERN", "Leave out paths, written as in .gitignore. Repeatable."
    )
    rules: tuple[str, ...] = _setting(
        (), Topic.SCOPE, several(values.existing_path), "DIR", "Give the scanners your own rules too. Repeatable."
    )
    no_target_config: bool = _switch(
        Topic.SCOPE, "Ignore the target's own excludes, suppressions, rules and allow-comments."
    )

    as_application: bool = _switch(Topic.AUDIT, "Rank findings in full even if the target is a released package.")
    only: tuple[str, ...] = _setting(
        (), Topic.AUDIT, _WORDS, "PHASES", "Run only these: ordinals, ranges, names or groups."
    )
    skip: tuple[str, ...] = _setting((), Topic.AUDIT, _WORDS, "PHASES", "Leave these phases out.")
    sweep_only: tuple[str, ...] = _setting(
        (), Topic.AUDIT, several(values.text), "PATH", "Sweep only the units that hold this file or folder. Repeatable."
    )
    imports: tuple[str, ...] = _setting(
        (), Topic.AUDIT, _PATHS, "FILE", "Add the findings of a SARIF or findings file. Repeatable.", flag="import"
    )
    trusted_ref: str | None = _setting(
        None, Topic.AUDIT, values.text, "REF", "Count only the excludes, suppressions, rules and allow-comments of REF."
    )
    semgrep_rules: tuple[str, ...] = _setting(
        (),
        Topic.AUDIT,
        several(values.existing_path),
        "PATH",
        "Run semgrep with this local file or folder. Repeatable.",
    )
    tool: tuple[ToolSpec, ...] = _tables("Programs that write SARIF, each for one phase.")
    history: bool = _switch(Topic.AUDIT, "Also look for secrets in every commit, or in those since --base.")
    fetch_advisories: bool = _switch(
        Topic.AUDIT, "First fetch the advisories that the target needs, if absent or stale."
    )
    advisory_source: str | None = _setting(
        None, Topic.AUDIT, values.text, "URL|DIR", "A mirror for --fetch-advisories.  [default: the OSV project]"
    )
    enable_codeql: bool = _switch(Topic.AUDIT, "Run CodeQL; you confirm that its licence covers this use.")
    allow_local_test_execution: bool = _switch(
        Topic.AUDIT, "Run the target's tests, in a throwaway copy with no network."
    )
    test_env: str | None = _setting(
        None,
        Topic.AUDIT,
        values.python_environment,
        "DIR",
        "The Python environment for the tests.  [default: the target's]",
    )

    skill_root: tuple[str, ...] = _setting(
        (), Topic.SKILLS, _PATHS, "DIR", "Skills under DIR replace ours of the same name. Repeatable."
    )
    no_bundled_skills: bool = _switch(Topic.SKILLS, "Use none of our skills.")
    prefer_installed_skills: bool = _switch(Topic.SKILLS, "Let skills under ~/.claude replace ours.")

    agent: str | None = _setting(None, Topic.AGENT, values.text, "NAME", "claude, codex, api, command or host.")
    agent_command: str | None = _setting(None, Topic.AGENT, values.command, "CMD", "The program of --agent command.")
    model: str | None = _setting(None, Topic.AGENT, values.text, "NAME", "The agent's model.")
    base_url: str | None = _setting(None, Topic.AGENT, values.text, "URL", "The endpoint of --agent api.")
    allow_host: tuple[str, ...] = _setting(
        (), Topic.AGENT, _WORDS, "HOST", "A host, other than loopback, that --agent api may send to. Repeatable."
    )
    input_price: float | None = _setting(None, Topic.AGENT, values.dollars, "USD", "Price of a million input tokens.")
    output_price: float | None = _setting(None, Topic.AGENT, values.dollars, "USD", "Price of a million output tokens.")
    max_turns: int = _setting(40, Topic.AGENT, values.count, "N", "Model requests in one review.  [default: 40]")
    context_tokens: int | None = _setting(
        None, Topic.AGENT, values.count, "N", "The size of the model's context, to which prompts are fitted."
    )
    confirm_ugly: bool = _switch(Topic.AGENT, "Send every UGLY finding to an adjudicator before it stops the run.")
    semantic_dedup: bool = _switch(
        Topic.AGENT, "Ask a model about the pairs of findings that the reducer is unsure of."
    )
    cluster_model: str | None = _setting(None, Topic.AGENT, values.text, "NAME", "The model of --semantic-dedup.")

    target_token_budget: float | None = _setting(None, Topic.BATCH, values.tokens, "TOKENS", "Tokens for each target.")
    target_cost_budget: float | None = _setting(None, Topic.BATCH, values.dollars, "USD", "Spend for each target.")
    target_time_budget: float | None = _setting(None, Topic.BATCH, values.seconds, "SECONDS", "Time for each target.")
    report_dir: str | None = _setting(None, Topic.BATCH, values.path, "DIR", "Write each target's report into DIR.")
    report_format: tuple[str, ...] = _setting(
        (),
        Topic.BATCH,
        several(one_of(FORMATS), separator=","),
        "FORMATS",
        "The formats for --report-dir, with commas between.  [default: json]",
    )
    scheduler: str | None = _setting(
        None, Topic.BATCH, values.text, "ADDRESS", "Run a batch on this Dask scheduler's workers; `none` runs it here."
    )

    personas: tuple[str, ...] = _setting(
        (), Topic.PANEL, _WORDS, "NAME...", "Use only these personas, beside the two that are always there."
    )
    scanners: bool = _switch(Topic.PANEL, "Run the default scanners too, on changed lines only.")
    max_epochs: int | None = _setting(
        None, Topic.PANEL, values.count, "N", "Halt after N epochs.  [default: 3, or once a BLOCKER is confirmed]"
    )
    stall_patience: int | None = _setting(
        None, Topic.PANEL, values.count, "N", "Halt after N epochs with BLOCKERs open and no new one.  [default: 1]"
    )
    quorum: int | None = _setting(None, Topic.PANEL, values.count, "N", "YES votes needed to converge.  [default: all]")
    max_surface_bytes: int = _setting(
        200_000, Topic.PANEL, values.count, "N", "A larger surface is reviewed in shards.  [default: 200000]"
    )
    prior_findings: tuple[str, ...] = _setting(
        (), Topic.PANEL, several(values.text), "FILE|RUN_ID", "Earlier issues, each to be ruled on. Repeatable."
    )
    allow_tools: tuple[str, ...] = _setting(
        (), Topic.PANEL, several(values.text), "RULE...", "Grant personas more than reading, as in 'Bash(pytest:*)'."
    )
    disallow_tools: tuple[str, ...] = _setting((), Topic.PANEL, several(values.text), "RULE...", "Withhold tools.")
    permission_mode: str | None = _setting(
        None, Topic.PANEL, values.text, "MODE", "dontAsk, default, plan or acceptEdits."
    )
    no_parallel: bool = _switch(Topic.PANEL, "One reviewer at a time.")
    gate: str | None = _setting(None, Topic.PANEL, values.text, "NAME", "Ask this installed gate between epochs.")
    no_input: bool = _switch(Topic.PANEL, "Never wait for a person between epochs.")

    notices: tuple[str, ...] = ()
    """What the report must say about where these settings came from."""
    rule_files: tuple[RuleFile, ...] = ()
    """What `rules` held when the run began."""
    target_rules: tuple[str, ...] = ()
    """The paths in the target where its own file says that it has rules."""


# Stored whole, unlike other records, so that changing a default cannot change the verdict of a stored run.
converter.register_unstructure_hook_factory(
    lambda cls: cls in (Settings, Suppression, ToolSpec),
    lambda cls: make_dict_unstructure_fn(cls, converter, _cattrs_omit_if_default=False),
)

SPECS: Mapping[str, Spec] = {
    field.name: field.metadata["spec"] for field in attrs.fields(Settings) if "spec" in field.metadata
}


def flag_of(name: str) -> str:
    return "--" + (SPECS[name].flag or name).replace("_", "-")


def is_repeatable(name: str) -> bool:
    return attrs.fields_dict(Settings)[name].default == ()
