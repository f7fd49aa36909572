"""Python's manifests. `setup.py` is parsed, never run."""

import ast
import configparser
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from sandbox.base.nesting import parse_toml
from workers.supply.model import LineFinder, Package, ParsedManifest, ProjectMetadata, text_or_none

_COMMENT = re.compile(r"(?:^|\s)#.*")
_OPTIONS = re.compile(r"\s--?[a-zA-Z].*")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(\S.*)")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_LOCAL_OR_OPTION = re.compile(r"[-./]|file:")
_FOR_DEVELOPMENT = re.compile(r"(?i)(?<![a-z])(?:dev|develop|development|tests?|testing|docs?|lint|typing)(?![a-z])")
_EXACT = re.compile(r"={0,3}\s*(\d[\w.!+-]*)")
_COMPUTED = object()
_MOST_STEPS = 200_000


def is_for_development(label: str) -> bool:
    return _FOR_DEVELOPMENT.search(label) is not None


def python_package(name: str, version: str | None, *, dev: bool, line: int | None, wanted: str = "") -> Package:
    name = canonicalize_name(name)
    return Package(ecosystem="pypi", name=name, version=version, wanted="" if version else wanted, dev=dev, line=line)


def read_requirements(text: str) -> ParsedManifest:
    reading = ParsedManifest()
    for number, line in _logical_lines(text):
        if include := _INCLUDE.match(line):
            reading.includes.append(include[1])
        elif "://" in line and (egg := _EGG.search(line)):
            _add(reading, egg[1], number)
        elif not _LOCAL_OR_OPTION.match(line) or re.match(r"(?:-e|--editable)[\s=]*\w+\+", line):
            _add(reading, _OPTIONS.sub("", line), number)
    return reading


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    start, parts = 1, []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line_without_comment = _COMMENT.sub("", line).strip()
        parts.append(line_without_comment.removesuffix("\\"))
        if not line_without_comment.endswith("\\"):
            if joined := " ".join(parts).strip():
                yield start, joined
            start, parts = number + 1, []


def _add(reading: ParsedManifest, spelled: str, line: int | None, *, dev: bool = False) -> None:
    try:
        # The marker says where a package is installed, which does not matter to a list of all that may be.
        requirement = Requirement(spelled.partition(";")[0].strip())
    except InvalidRequirement:
        reading.gap = reading.gap or f"line {line or '?'} does not name a package"
        return
    pins = [pin.version for pin in requirement.specifier if pin.operator in ("==", "===") and "*" not in pin.version]
    version, wanted = next(iter(pins), None), str(requirement.specifier)
    reading.packages.append(python_package(requirement.name, version, dev=dev, line=line, wanted=wanted))


def _add_all(reading: ParsedManifest, lines: LineFinder, requirements: Iterable[object], *, dev: bool = False) -> None:
    if isinstance(requirements, str):
        requirements = [line for _, line in _logical_lines(requirements)]
    for spelled in requirements:
        if isinstance(spelled, str) and not spelled.startswith("-e "):
            _add(reading, spelled, lines.find(f'"{spelled}"', f"'{spelled}'", spelled), dev=dev)


def _add_table(reading: ParsedManifest, lines: LineFinder, table: Mapping[str, Any], *, dev: bool) -> None:
    """Poetry's and Pipenv's `name = "1.0"` and `name = {version = "1.0"}`."""
    for name, entry in table.items():
        line = lines.find(f"\n{name} ", f"\n{name}=")
        for choice in entry if isinstance(entry, list) else [entry]:
            detail = choice if isinstance(choice, dict) else {"version": choice}
            if name != "python" and "path" not in detail:
                wanted = str(detail.get("version", ""))
                version = exact[1] if (exact := _EXACT.fullmatch(wanted)) else None
                reading.packages.append(python_package(name, version, dev=dev, line=line, wanted=wanted))


def read_pyproject(text: str) -> ParsedManifest:
    document, lines = parse_toml(text), LineFinder(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    poetry = tools.get("poetry", {})
    reading = ParsedManifest(project=_project({**poetry, **project}), is_workspace="workspace" in tools.get("uv", {}))
    _add_all(reading, lines, project.get("dependencies", ()))
    for extra, requirements in project.get("optional-dependencies", {}).items():
        _add_all(reading, lines, requirements, dev=is_for_development(extra))
    groups = [*document.get("dependency-groups", {}).values(), tools.get("uv", {}).get("dev-dependencies", ())]
    for requirements in (*groups, *tools.get("pdm", {}).get("dev-dependencies", {}).values()):
        _add_all(reading, lines, requirements, dev=True)
    _add_table(reading, lines, poetry.get("dependencies", {}), dev=False)
    _add_table(reading, lines, poetry.get("dev-dependencies", {}), dev=True)
    for name, group in poetry.get("group", {}).items():
        _add_table(reading, lines, group.get("dependencies", {}), dev=name != "main")
    return reading


def _project(table: Mapping[str, Any]) -> ProjectMetadata:
    name, licence = text_or_none(table.get("name")), table.get("license")
    return ProjectMetadata(
        name=name and canonicalize_name(name),
        version=text_or_none(table.get("version")),
        licence=text_or_none(licence.get("text") if isinstance(licence, dict) else licence),
    )


def read_pipfile(text: str) -> ParsedManifest:
    document, lines, reading = parse_toml(text), LineFinder(text), ParsedManifest()
    for section, table in document.items():
        if section not in ("source", "requires", "scripts", "pipenv"):
            _add_table(reading, lines, table, dev=is_for_development(section))
    return reading


def read_setup_cfg(text: str) -> ParsedManifest:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError("it is not an INI file") from error
    arguments = _written_out(parser, "metadata") | _written_out(parser, "options")
    return _from_setup({**arguments, "extras_require": _written_out(parser, "options.extras_require")}, text)


def _written_out(parser: configparser.ConfigParser, section: str) -> dict[str, str]:
    """The section's values, less those that point to a file or to code."""
    entries = parser[section].items() if section in parser else ()
    return {key: value for key, value in entries if value and not value.startswith(("file:", "attr:"))}


def read_setup_py(text: str) -> ParsedManifest:
    tree = ast.parse(text)
    assigned = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"))
    given = {keyword.arg or "**": keyword.value for call in calls for keyword in call.keywords}
    constants = _Constants(assigned)
    values = {name: constants.value_of(node) for name, node in given.items()}
    reading = _from_setup({name: value for name, value in values.items() if value is not _COMPUTED}, text)
    computed = any(_has_computed_part(values.get(name)) for name in ("install_requires", "extras_require", "**"))
    # A list that is computed has nearly always been read from a requirements file, which we read too.
    if computed and not re.search(r"requirements[\w/.-]{0,60}\.(?:txt|in)", text):
        reading.gap = "it computes requirements, and is never run"
    return reading


class _Constants:
    def __init__(self, assigned: Mapping[str, ast.expr]) -> None:
        self._assigned = dict(assigned)
        self._steps = 0

    def value_of(self, node: ast.expr) -> Any:
        """That of constants, lists, sums of lists, dictionaries and names for them."""
        # A few lists that each name the last one twice would otherwise take for ever.
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise ValueError("its constants are too large once they are written out")
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name) if name in self._assigned:
                value = self.value_of(given := self._assigned.pop(name))
                self._assigned[name] = given
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.value_of(item) for item in items]
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                first, second = self.value_of(left), self.value_of(right)
                if isinstance(first, list) or isinstance(second, list):
                    return [*_as_list(first), *_as_list(second)]
            case ast.Dict(keys=keys, values=items):
                pairs = zip(keys, items, strict=True)
                return {ast.unparse(key or item): _as_list(self.value_of(item)) for key, item in pairs}
        return _COMPUTED


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _has_computed_part(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_computed_part, value.values()))
    if isinstance(value, list):
        return any(map(_has_computed_part, value))
    return value is _COMPUTED


def _from_setup(arguments: Mapping[str, Any], text: str) -> ParsedManifest:
    reading, lines = ParsedManifest(project=_project(arguments)), LineFinder(text)
    _add_all(reading, lines, arguments.get("install_requires", ()))
    _add_all(reading, lines, arguments.get("tests_require", ()), dev=True)
    for extra, requirements in arguments.get("extras_require", {}).items():
        _add_all(reading, lines, requirements, dev=is_for_development(extra))
    return reading
