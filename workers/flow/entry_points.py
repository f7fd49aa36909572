"""Recognises the functions that a framework calls with a request, and which of their parameters the client sets."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from workers.flow.catalogue import Catalogue
from workers.flow.names import last_part
from workers.flow.recorder import Arguments, Frame
from workers.flow.urls import url_parameters
from workers.flow.values import UNKNOWN, Value

_HTTP_METHOD = re.compile(r"(?:on_|do_)?(get|post|put|patch|delete)(?:_\w+)?", re.IGNORECASE)
_VIEW_SET_METHODS = {"list": "get", "retrieve": "get", "create": "post", "update": "put", "destroy": "delete"}


class Decorator(NamedTuple):
    name: str
    arguments: Arguments


class Owner(NamedTuple):
    """The class around a method."""

    reference: str
    kind: str
    """Its role in a framework, if it has one."""
    words: frozenset[str]


def class_kind(catalogue: Catalogue, bases: Sequence[str], node: ast.ClassDef) -> str:
    members = {getattr(member, "name", "") for member in node.body}
    if members & {"do_GET", "do_POST"}:
        return "http_handler"
    if members & {"get", "post", "put", "delete"} and any(base.endswith("Handler") for base in bases):
        return "handler"
    roles = {role for base in bases for role in catalogue.roles.find(base)}
    return next((kind for kind in ("http_handler", "handler", "view", "resource", "schema") if kind in roles), "")


def classify(
    catalogue: Catalogue, frame: Frame, decorators: Sequence[Decorator], owner: Owner | None, imports: set[str]
) -> None:
    """Give `frame` its route and the traits that its definition shows."""
    name = last_part(frame.name)
    for decorator in decorators:
        _read_decorator(catalogue, frame, decorator, imports)
    if owner and (method := _http_method(name, owner, frame)):
        frame.traits |= {"route", "client_parameters", method}
        if owner.kind == "view" and "flask" in imports:
            frame.traits.add("html")
        frame.words |= owner.words
    elif _is_resolver(name, owner, frame):
        frame.traits |= {"route", "client_parameters", "resolver"}
    elif owner and name == "on_message" and owner.kind == "handler":
        frame.traits.add("client_parameters")
    elif frame.parameters[1:2] == ["start_response"]:
        frame.traits.add("web")
    elif frame.parameters[:1] == ["request"]:
        frame.traits.add("takes_request")
    if "route" in frame.traits and not frame.traits & {"get", "post", "put", "patch", "delete", "resolver"}:
        frame.traits.add("get")


def _read_decorator(catalogue: Catalogue, frame: Frame, decorator: Decorator, imports: set[str]) -> None:
    roles = catalogue.roles.find(decorator.name)
    shown = " ".join(value.shown() for key, value in decorator.arguments.items() if key != "self")
    if "route" in roles and (pattern := _url_pattern(decorator)) is not None:
        frame.route += pattern
        frame.traits |= {"route", "client_parameters", "typed"} if _is_typed(decorator, pattern, imports) else {"route"}
        if "HTMLResponse" in shown or "typed" not in frame.traits:
            frame.traits.add("html")
    elif "view_decorator" in roles:
        frame.traits |= {"route", "client_parameters"}
    elif "listener" in roles:
        frame.traits.add("client_parameters")
    elif "error_handler" in roles:
        frame.traits |= {"error_handler", "html"}
        if re.search(r"\bException$", shown):
            frame.traits.add("catches_all")
    elif "property" in roles:
        frame.traits.add("property")
    else:
        frame.words.add(f"@{last_part(decorator.name)} {shown[:200]}")
        if decorator.name.endswith(".setter"):
            frame.words.add(f"@setter {last_part(frame.name)}")
            frame.traits.add("setter")
        return
    verbs = f"{last_part(decorator.name)} {re.sub(r'[/`][^ ]*', '', shown)}".lower()
    frame.traits.update(re.findall(r"\b(get|post|put|patch|delete)\b", verbs))
    router = decorator.arguments.get("self", UNKNOWN).text or ""
    if "dependencies" in decorator.arguments or "dependencies: " in router:
        frame.words.add("@requires_auth")


def _url_pattern(decorator: Decorator) -> str | None:
    """None for a namesake of a route decorator, such as `@mock.patch("os.name")`."""
    path = decorator.arguments.get("0") or decorator.arguments.get("path") or decorator.arguments.get("rule")
    if path is None or path.text is None:
        return None
    return path.text if path.text[:1] in {"", "/"} or "route" in decorator.name else None


def _is_typed(decorator: Decorator, path: str, imports: set[str]) -> bool:
    """Whether the route is FastAPI's kind: every parameter comes from the request, and what it returns is JSON."""
    if "{" in path or imports & {"fastapi", "ninja", "litestar"}:
        return True
    return not ("<" in path or last_part(decorator.name) == "route" or imports & {"flask", "quart", "bottle", "sanic"})


def _http_method(name: str, owner: Owner, frame: Frame) -> str:
    if owner.kind == "view" and name in _VIEW_SET_METHODS and frame.parameters[:1] == ["request"]:
        return _VIEW_SET_METHODS[name]
    match = _HTTP_METHOD.fullmatch(name)
    if not match:
        return ""
    is_falcon = name.startswith("on_") and len(frame.parameters) > 1 and frame.parameters[0].startswith("req")
    is_plain = name.lower() in {match[1].lower(), "do_" + match[1].lower()}
    is_handler = owner.kind not in {"", "schema"} or frame.parameters[:1] == ["request"]
    return match[1].lower() if is_falcon or (is_plain and is_handler) else ""


def _is_resolver(name: str, owner: Owner | None, frame: Frame) -> bool:
    is_named = name.startswith(("resolve_", "mutate"))
    return is_named and ("info" in frame.parameters[:2] or bool(owner and owner.kind == "schema"))


def declared_labels(catalogue: Catalogue, annotation: str, default: Value | None) -> list[str]:
    """The part of the request that a parameter is declared to be, as by `file: UploadFile` or `role = Header()`."""
    declared = _declaration(annotation, default)
    labels = catalogue.knowledge["parameter_labels"].items()
    return [label for label, source in labels if catalogue.pattern(source).search(declared)]


def _declaration(annotation: str, default: Value | None) -> str:
    return f"{annotation} {default.name if default else ''}"


def guard_words(catalogue: Catalogue, name: str, annotation: str, default: Value | None) -> list[str]:
    """The decorators that a parameter such as `user = Depends(current_admin)` stands for."""
    declared = f"{name} {annotation} {(default and default.text) or ''}"
    guards = {"caller": "@requires_auth", "administrator": "@admin_required"}
    return [word for term, word in guards.items() if catalogue.says(term, declared)]


def client_marks(catalogue: Catalogue, frame: Frame, name: str, annotation: str, default: Value | None) -> int | None:
    """The marks of a parameter that the client sets, or None for any other."""
    if "client_parameters" in frame.traits:
        # Only `request: Request` is the request in FastAPI, where `request: Order` is its body.
        if catalogue.says("injected", f"{'' if name == 'request' else name}: {_declaration(annotation, default)}"):
            return None
        return catalogue.numeric if catalogue.says("scalar_type", annotation) else 0
    in_url = url_parameters(frame.route) if frame.route else {}
    if name not in in_url:
        return None
    return catalogue.numeric if in_url[name] else 0
