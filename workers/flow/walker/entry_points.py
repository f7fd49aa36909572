"""Recognises the functions that a framework calls, and which of their parameters the client sets."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workers.flow import ir
from workers.flow.catalogue import Catalogue
from workers.flow.models import Entry
from workers.flow.names import fits_any, last_part
from workers.flow.urls import url_parameters
from workers.flow.walker.body import Body, Owner
from workers.flow.walker.conditions import Arguments, holds, select
from workers.flow.walker.recorder import Frame
from workers.flow.walker.values import UNKNOWN, Value

_METHODS = frozenset({"get", "post", "put", "patch", "delete"})
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")


class Decorator(NamedTuple):
    name: str
    arguments: Arguments

    @property
    def shown(self) -> str:
        return " ".join(value.shown() for key, value in self.arguments.items() if key != "self")

    @property
    def url(self) -> str:
        paths = select(self.arguments, "0|0.0|path|rule|value|value.0")
        return next((path.text for path in paths if path.text is not None), "")


def http_methods(name: str, arguments: Arguments) -> list[str]:
    """Those that a name or its arguments mention: `PostMapping`, `do_GET`, `methods=["PUT"]`."""
    shown = " ".join(
        value.shown() for key, value in arguments.items() if key != "self" and not value.reference.startswith("~")
    )
    words = _WORD.findall(f"{last_part(name)} {re.sub(r'[/`][^ ]*', '', shown)}")
    return sorted(_METHODS.intersection(map(str.lower, words)))


def entries_for(
    body: Body, node: ir.Function, decorators: Sequence[Decorator], owner: Owner | None
) -> Iterator[tuple[Entry, Decorator | None]]:
    """The first entry that fits each decorator, and the first of those that ask for none."""
    catalogue, signature = body.catalogue, ""
    open_to: list[Decorator | None] = [*decorators, None]
    decorated, bases = tuple([one.name for one in decorators]), tuple(owner.bases) if owner else ()
    for entry in catalogue.entries_of(decorated, bases):
        if entry.decorator:
            named = (one for one in open_to if one and fits_any(entry.decorator, one.name))
            if not (fitting := next((one for one in named if holds(catalogue, entry, one.arguments)), None)):
                continue
        elif (fitting := None) not in open_to:
            continue
        if entry.imports and body.recorder.imports.isdisjoint(entry.imports):
            continue
        if entry.path and not catalogue.matches(entry.path, body.recorder.path):
            continue
        signature = signature or _signature(node)
        if not entry.signature or catalogue.pattern(entry.signature).search(signature):
            open_to.remove(fitting)
            yield entry, fitting


def _signature(node: ir.Function) -> str:
    parameters = ", ".join([f"{one.name}: {one.type.text if one.type else ''}" for one in node.parameters])
    return f"{'' if node.is_public else 'private '}{node.name}({parameters})"


def classify(
    body: Body, frame: Frame, node: ir.Function, decorators: Sequence[Decorator], owner: Owner | None
) -> list[str]:
    """Give `frame` its route and the traits that its definition shows. Returns what its parameters are known as."""
    names: list[str] = []
    others = list(decorators)
    for entry, decorator in entries_for(body, node, decorators, owner):
        frame.traits.update(entry.traits)
        names = names or list(entry.parameters)
        if decorator:
            others.remove(decorator)
        if "route" in entry.traits:
            url = next((one.url for one in decorators if "url" in body.catalogue.roles.find(one.name)), "")
            _describe_route(frame, node, decorator, owner, url)
    for decorator in others:
        frame.words.add(f"@{last_part(decorator.name)} {decorator.shown[:200]}")
        if decorator.name.endswith(".setter"):
            frame.words.add(f"@setter {node.name}")
            frame.traits.add("setter")
    if "route" in frame.traits and not frame.traits & {*_METHODS, "resolver"}:
        frame.traits.add("get")
    return names


def _describe_route(
    frame: Frame, node: ir.Function, decorator: Decorator | None, owner: Owner | None, url: str
) -> None:
    """`url` is what a decorator of its own gives, as JAX-RS's `@Path` does beside `@GET`."""
    if owner:
        frame.words |= owner.words
    if not decorator:
        frame.traits.update(() if "resolver" in frame.traits else http_methods(node.name, {}))
        return
    frame.route += "\n" * bool(frame.route) + _joined(owner.route if owner else "", decorator.url or url)
    frame.traits.update(http_methods(decorator.name, decorator.arguments))
    router = decorator.arguments.get("self", UNKNOWN).text or ""
    if "dependencies" in decorator.arguments or "dependencies: " in router:
        frame.words.add("@requires_auth")


def _joined(prefix: str, url: str) -> str:
    return f"{prefix.rstrip('/')}/{url.lstrip('/')}" if prefix and url else prefix + url


def declaration(parameter: ir.Parameter, default: Value | None, decorators: Sequence[Decorator]) -> str:
    """What the vocabulary is asked about a parameter: `Type default @decorator`."""
    annotation = parameter.type.text if parameter.type else ""
    return " ".join([annotation, default.name if default else "", *(f"@{last_part(one.name)}" for one in decorators)])


def declared_labels(catalogue: Catalogue, declared: str) -> list[str]:
    """The part of the request that a parameter is declared to be, as by `file: UploadFile` or `role = Header()`."""
    labels = catalogue.tables["parameter_labels"].items()
    return [label for label, source in labels if catalogue.pattern(source).search(declared)]


def guard_words(catalogue: Catalogue, declared: str) -> list[str]:
    """The decorators that a parameter such as `user = Depends(current_admin)` stands for."""
    guards = {"caller": "@requires_auth", "administrator": "@admin_required"}
    return [word for term, word in guards.items() if catalogue.says(term, declared)]


def client_marks(catalogue: Catalogue, frame: Frame, name: str, declared: str) -> int | None:
    """The marks of a parameter that the client sets, or None for any other."""
    in_url = url_parameters(frame.route) if frame.route and name not in frame.loaded else {}
    is_declared = "client_parameters" in frame.traits
    if name not in in_url and (not is_declared or catalogue.says("injected", f"{name}: {declared}")):
        return None
    is_scalar = (is_declared or "converts" in frame.traits) and catalogue.says("scalar_type", declared.strip())
    return catalogue.numeric if is_scalar or in_url.get(name) else 0
