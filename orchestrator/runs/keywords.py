"""Checks the keywords of a library call, and divides them into settings and the caller's own objects."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from orchestrator.runs.session import Extensions
from orchestrator.settings.layers import from_flags
from orchestrator.settings.parsing import setting_name
from orchestrator.settings.table import CHANGEABLE, SPECS, Settings, Topic
from sandbox.base.errors import UsageError


def divide(
    keywords: Mapping[str, Any],
    *,
    agent: Any,
    scanners: Any,
    on_event: Any,
    gate: Any = None,
    client: Any = None,
) -> tuple[dict[str, Any], Extensions]:
    """A name or a switch is a setting, which the journal keeps. An object is an extension, which it cannot."""
    flags = dict(keywords)
    if isinstance(agent, str):
        flags["agent"], agent = agent, None
    elif agent is not None:
        _check_agent(agent)
        flags["agent"] = agent.name
    if isinstance(gate, str):
        flags["gate"], gate = gate, None
    if isinstance(scanners, bool):
        flags["scanners"], scanners = scanners, ()
    # As in Dask's own functions, `scheduler` takes a client too.
    if _is_dask_client(flags.get("scheduler")):
        client = flags.pop("scheduler")
    if client is not None and not _is_dask_client(client):
        raise UsageError(f"client={client!r:.80} is no Dask client; give an address as scheduler=")
    if not isinstance(scanners, Iterable | None):
        raise UsageError(f"scanners={scanners!r:.80} is no list; pass a list of scanners")
    if on_event is not None and (not callable(on_event) or inspect.iscoroutinefunction(on_event)):
        raise UsageError("on_event is called and never awaited; pass a plain function that takes an event")
    extensions = Extensions(agent=agent, scanners=tuple(scanners or ()), on_event=on_event, gate=gate, client=client)
    return flags, extensions


def refuse_other_topics(flags: Mapping[str, Any], topics: Collection[Topic], function: str) -> None:
    """A setting of another command would be accepted and have no effect."""
    for key, value in flags.items():
        if value is not None and (name := setting_name(key)) and SPECS[name].topic not in (*topics, Topic.FILE_ONLY):
            raise UsageError(f"{key}={value!r:.80} does not apply to {function}; drop it")


def without_repeats(flags: Mapping[str, Any], original: Settings) -> dict[str, Any]:
    """Leave out the fixed settings that `resume` is given unchanged, so that a caller can reuse their keywords."""

    def is_repeat(key: str) -> bool:
        if (name := setting_name(key)) is None or SPECS[name].topic in CHANGEABLE:
            return False
        return bool(from_flags({key: flags[key]}).get(name) == getattr(original, name))

    return {key: value for key, value in flags.items() if not is_repeat(key)}


def _check_agent(agent: object) -> None:
    from workers.agents.contract import Agent

    if not isinstance(agent, Agent) or not isinstance(getattr(agent, "name", None), str):
        raise UsageError(f"{agent!r:.80} is no agent; pass a name, or an instance of a subclass of Agent with a `name`")


def _is_dask_client(value: object) -> bool:
    """Told by its methods, since Dask is optional and slow to import."""
    return hasattr(value, "submit")
