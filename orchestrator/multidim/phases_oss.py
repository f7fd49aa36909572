"""Takes over what the Multidim of phases-oss has learned. Its store is only ever read."""

import json
import logging
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import platformdirs
from attrs import evolve, fields_dict

from orchestrator.multidim import library, store
from orchestrator.multidim.model import Axis, Context, MultidimError, Trap
from orchestrator.multidim.parsing import parse
from orchestrator.multidim.words import words

# Its store mixes what it learned with what it came with: these keywords, and the axes that our contexts share.
_BUILT_IN_KEYWORDS = {
    "generic": "",
    "code_review": "code,review,reviews,diff,diffs,pull request,refactor,refactoring,bug,bugs,regression,regressions,"
    "test,tests,coverage,lint,api,breaking change,maintainability",
    "technical_writing": "write,writing,article,documentation,docs,report,readme,paragraph,narrative,content,style,"
    "audience",
    "decision": "decision,decisions,decide,deciding,choice,choices,option,options,alternative,alternatives,trade-off,"
    "tradeoff,trade-offs,tradeoffs,compare,comparing,comparison,should i,should we,whether,risk,risks,reversible,"
    "criteria,criterion",
}


def their_store_path() -> Path:
    return platformdirs.user_data_path("phases-oss") / "multidim" / "store.json"


def import_learned() -> None:
    """Adds only what our store lacks, so it can be repeated, and what was changed here since stays."""
    path, known = their_store_path(), store.read_lessons()
    try:
        theirs = [_context(stored) for stored in json.loads(path.read_bytes())["contexts"]]
        if any(_missing(theirs, known)):
            with store.editing() as lessons:
                lessons += list(_missing(theirs, lessons))
    except FileNotFoundError:
        return
    except (OSError, ValueError, LookupError, TypeError, RecursionError, MultidimError) as error:
        logging.getLogger(__name__).warning("Nothing was imported from %s (%r); repair or remove it.", path, error)


def _context(stored: dict[str, Any]) -> Context:
    parts = {
        key: [_known_keys(item, kind) for item in _known_keys(stored, Context).get(key, ())]
        for key, kind in (("axes", Axis), ("traps", Trap))
    }
    return parse(_known_keys(stored, Context) | parts, Context, "a context")


def _known_keys(stored: dict[str, Any], kind: Any) -> dict[str, Any]:
    return {key: stored[key] for key in fields_dict(kind) if key in stored}


def _missing(theirs: Sequence[Context], lessons: Sequence[Context]) -> Iterator[Context]:
    for context in theirs:
        built_in = _BUILT_IN_KEYWORDS.get(context.name)
        base = None if built_in is None else library.find(library.base_contexts(), context.name)
        learned = [lesson for lesson in lessons if words(lesson.name) == words(context.name)]
        ours = reduce(library.merge, learned, base or Context(name=context.name))
        keywords = {words(keyword) for keyword in (*ours.keywords, *(built_in or "").split(","))}
        axes = {words(axis.name) for axis in ours.axes}
        traps = {key for trap in ours.traps for key in (trap.trap_id, words(trap.statement))}
        lesson = evolve(
            context,
            description="" if ours.description else context.description,
            keywords=tuple(keyword for keyword in context.keywords if words(keyword) not in keywords),
            axes=tuple(axis for axis in context.axes if words(axis.name) not in axes),
            traps=tuple(trap for trap in context.traps if traps.isdisjoint((trap.trap_id, words(trap.statement)))),
        )
        if lesson != Context(name=context.name) or not (base or learned):
            yield lesson
