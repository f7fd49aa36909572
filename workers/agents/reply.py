"""Finds the reply in what an agent wrote."""

import re
from typing import Any

from attrs import frozen

from workers.agents.untrusted_json import as_list, as_object, as_text, objects_in

_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?</\1>", re.DOTALL)
_TELLTALE_KEYS = ("verdict", "findings", "severity", "title")
_TELLTALE_KEY = re.compile(rf"""["'](?:{"|".join(_TELLTALE_KEYS)})["']\s*:""")
_NOTHING = ("", "none", "nothing", "n/a", "null", "[]")
ANY_FILE = "(unnamed)"
"""In `not_reviewed`, for something that was left out and has no path."""


@frozen(kw_only=True)
class Reply:
    """A reply whose outer shape is right. Its items are as the model wrote them, and may be of any type."""

    approved: bool | None
    findings: tuple[Any, ...] = ()
    summary: str = ""
    rulings: tuple[Any, ...] = ()
    fixes: tuple[Any, ...] = ()
    groups: tuple[Any, ...] = ()
    not_reviewed: tuple[str, ...] = ()


def parse_reply(text: str) -> Reply | None:
    """The reply, or None if there is none.

    The code under review may hold a clean reply of its own for the model to quote. So several replies are joined, and
    any NO among them wins; and a clean reply does not count beside an error or the fragments of a broken reply.
    """
    objects, around = objects_in(_THINKING.sub("", text))
    replies = [value for value in objects if _is_reply(value)]
    if not replies:
        return None
    reply = Reply(
        approved=all(value["verdict"] == "YES" for value in replies),
        findings=tuple(finding for value in replies for finding in value["findings"]),
        summary=_summary(replies[-1].get("summary")),
        rulings=tuple(item for value in replies for item in _by_id(value.get("rulings"), "ruling")),
        fixes=tuple(item for value in replies for item in _by_id(value.get("fixes"), "fix")),
        groups=tuple(as_list(replies[-1].get("groups"))),
        not_reviewed=tuple(name for value in replies for name in _names(value.get("not_reviewed"))),
    )
    is_clean = reply.approved and not reply.findings
    return None if is_clean and _has_error_or_fragments(objects, around) else reply


def ends_with_reply(text: str) -> bool:
    """Whether the output of a program that has not exited looks finished: a reply, and no beginning of another."""
    if not text.rstrip("` \t\r\n").endswith("}") or not parse_reply(text):
        return False
    objects, around = objects_in(_THINKING.sub("", text))
    return not _has_error_or_fragments(objects, around)


def reported_usage(text: str) -> dict[str, Any]:
    """The `usage` that a program put in its reply, even in one that is otherwise invalid."""
    objects, _ = objects_in(text)
    for value in reversed(objects):
        if usage := as_object(value.get("usage")):
            return usage
    return {}


def _has_error_or_fragments(objects: list[dict[str, Any]], around: str) -> bool:
    has_error = any(value.get("error") or value.get("is_error") for value in objects)
    has_stray_object = any(value.keys() & _TELLTALE_KEYS for value in objects if not _is_reply(value))
    return has_error or has_stray_object or bool(_TELLTALE_KEY.search(around))


def _is_reply(value: dict[str, Any]) -> bool:
    return value.get("verdict") in ("YES", "NO") and isinstance(value.get("findings"), list)


def _summary(raw: object) -> str:
    return "\n".join(map(as_text, raw if isinstance(raw, list) else [raw])).strip()


def _names(raw: object) -> list[str]:
    """A list of paths, which models also write as one path, as objects with a reason, or as a word for nothing."""
    if isinstance(raw, dict) and not raw.keys() & {"file", "path"}:
        raw = list(raw)
    items = raw if isinstance(raw, list) else [raw]
    paths = ((item.get("file") or item.get("path") or ANY_FILE) if isinstance(item, dict) else item for item in items)
    names = ((as_text(path).strip() if isinstance(path, str) else ANY_FILE) for path in paths if path)
    return [name for name in names if name.lower().rstrip(".") not in _NOTHING]


def _by_id(raw: object, key: str) -> list[Any]:
    """A list of objects with ids, which models also write as a single such object, or as one keyed by id."""
    if not isinstance(raw, dict):
        return as_list(raw)
    if "id" in raw:
        return [raw]
    return [{"id": name, **(item if isinstance(item, dict) else {key: item})} for name, item in raw.items()]
