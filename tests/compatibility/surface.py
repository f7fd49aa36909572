"""Describes the Python names, commands and settings of whichever orchestrate this interpreter has, as JSON.

It imports nothing of the tests, so that a released version's interpreter can run it as a script.
"""

import enum
import importlib
import inspect
import json
import re
import typing
from importlib import metadata

import attrs
import click

import orchestrator
from orchestrator.cli.main import cli
from orchestrator.settings.table import SPECS, flag_of

MODULES = ("", ".events", ".plugins", ".sync", ".policy", ".multidim", ".workflow")
OUR_PACKAGES = ("orchestrator", "workers", "sandbox", "skills_index")
# What these hold is the machinery behind a plug-in, which the manual does not describe.
OPAQUE = ("orchestrator.plugins.Workspace", "orchestrator.plugins.Scan")


def describe():
    return {"names": names(), "commands": dict(commands(cli, "orchestrate")), "settings": settings()}


def names():
    modules = [importlib.import_module(f"orchestrator{suffix}") for suffix in MODULES]
    exported = {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}
    classes = {value for value in exported.values() if inspect.isclass(value)}
    found = {}
    for path, value in exported.items():
        found[path] = described(value)
        if inspect.isclass(value):
            found |= _members(path, value, classes)
    review = orchestrator.get_reviewer("local").review
    found["orchestrator.get_reviewer().review"] = described(review)
    for path, function in {
        "orchestrator.get_reviewer().review()": review,
        "orchestrator.plugins.Workspace.run()": orchestrator.plugins.Workspace.run,
    }.items():
        found |= _members(path, typing.get_type_hints(function)["return"], classes)
    return found


def _members(path, cls, seen):
    """Also those of the records that its fields hold, under the path by which a caller reaches them."""
    found = {}
    for name in _member_names(cls):
        found[f"{path}.{name}"] = described(getattr(cls, name, None), is_member=True)
        if path not in OPAQUE:
            for held in set(_our_classes(_type_of(cls, name))) - seen:
                found |= _members(f"{path}.{name}", held, seen | {held})
    return found


def _member_names(cls):
    found = set(cls.__members__) if issubclass(cls, enum.Enum) else set()
    for base in filter(_is_ours, cls.__mro__):
        found |= {*vars(base), *inspect.get_annotations(base)}
        if not attrs.has(base) and inspect.isfunction(init := vars(base).get("__init__")):
            found.update(re.findall(r"self\.(\w+)", inspect.getsource(init)))
    return sorted(name for name in found if not name.startswith("_"))


def _type_of(cls, name):
    if isinstance(member := getattr(cls, name, None), property):
        return inspect.get_annotations(member.fget).get("return") if inspect.isfunction(member.fget) else None
    return attrs.fields_dict(cls)[name].type if attrs.has(cls) and name in attrs.fields_dict(cls) else None


def _our_classes(hint):
    if inspect.isclass(hint) and _is_ours(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from _our_classes(argument)


def _is_ours(cls):
    return cls.__module__.partition(".")[0] in OUR_PACKAGES


def described(value, *, is_member=False):
    if isinstance(value, enum.Enum) and is_member:
        return {"value": value.value}
    if inspect.isclass(value) and not is_member:
        bases = [base.__name__ for base in value.__mro__[1:] if issubclass(base, BaseException)]
        facts = {"abstract": sorted(getattr(value, "__abstractmethods__", ())), "caught_as": bases}
        constructed = not issubclass(value, enum.Enum | BaseException)
        return facts | ({"parameters": _parameters(value)} if constructed else {})
    if inspect.isfunction(value) or inspect.ismethod(value):
        return {"parameters": _parameters(value), "async": inspect.iscoroutinefunction(value)}
    return {}


def _parameters(function):
    """Each as its name, its kind, and whether it is `required` or `optional`."""
    return [
        f"{each.name} {each.kind.name} {'required' if _is_required(each) else 'optional'}"
        for each in inspect.signature(function).parameters.values()
    ]


def _is_required(parameter):
    return parameter.default is parameter.empty and not parameter.kind.name.startswith("VAR_")


def commands(command, path):
    context = click.Context(command)
    inputs = {}
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        facts = {
            "takes_value": not getattr(each, "is_flag", False) and not getattr(each, "count", False),
            "repeats": each.multiple or each.nargs == -1,
            "required": each.required,
            "choices": sorted(map(str, getattr(each.type, "choices", ()))),
        }
        spellings = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts + each.secondary_opts
        inputs |= dict.fromkeys(spellings, facts)
    yield path, inputs
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), f"{path} {name}")


def settings():
    """By library keyword."""
    keys = {name: flag_of(name).removeprefix("--") for name, spec in SPECS.items() if spec.topic.name != "FILE_ONLY"}
    return {
        name: {"key": key, "variable": f"ORCHESTRATE_{key.replace('-', '_').upper()}"} for name, key in keys.items()
    }


def programs():
    return sorted(point.name for point in metadata.distribution("orchestrate-audit").entry_points)


def breaks_in_name(old, new):
    """Why a caller of `old` could fail on `new`."""
    for fact in ("value", "async"):
        if fact in old and new.get(fact) != old[fact]:
            yield f"{fact} was {old[fact]}, and is {new.get(fact)}"
    if added := set(new.get("abstract", ())) - set(old.get("abstract", ())):
        yield f"subclasses must now define {sorted(added)}"
    if lost := set(old.get("caught_as", ())) - set(new.get("caught_as", ())):
        yield f"is no longer caught as {sorted(lost)}"
    if "parameters" in old:
        yield from _breaks_in_call(old["parameters"], new["parameters"]) if "parameters" in new else ["is not callable"]


def _breaks_in_call(old, new):
    before, after = ([each.split() for each in parameters] for parameters in (old, new))
    kinds = {kind for _, kind, _ in after}
    positions = [name for name, kind, _ in after if kind.startswith("POSITIONAL")]
    keywords = {name for name, kind, _ in after if kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")}
    for position, (name, kind, _) in enumerate(before):
        if kind.startswith("VAR_"):
            kept = kind in kinds
        elif kind == "KEYWORD_ONLY":
            kept = name in keywords or "VAR_KEYWORD" in kinds
        else:
            kept = positions[position : position + 1] == [name] and (kind == "POSITIONAL_ONLY" or name in keywords)
        if not kept:
            yield f"no longer takes {name} as before"
    required = {name for name, _, need in before if need == "required"}
    yield from (f"now requires {name}" for name, _, need in after if need == "required" and name not in required)


def breaks_in_command(old, new):
    for name, was in old.items():
        if (now := new.get(name)) is None:
            yield f"{name} is gone"
        elif now["takes_value"] != was["takes_value"] or was["repeats"] > now["repeats"]:
            yield f"{name} takes another number of values"
        elif now["choices"] and not (was["choices"] and set(was["choices"]) <= set(now["choices"])):
            yield f"{name} takes fewer values"
    for name, now in new.items():
        if now["required"] and not old.get(name, {}).get("required"):
            yield f"{name} is now required"


if __name__ == "__main__":
    print(json.dumps(describe() | {"programs": programs()}))
