"""Writes the upgrade of a vulnerable package into its manifest. Nothing here reads a file or runs a program."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable

from attrs import frozen
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from workers.contract.dependency import Dependency
from workers.contract.finding import Finding
from workers.supply.names import GO_STANDARD_LIBRARY, REQUIREMENTS, format_of

_VERSION = re.compile(r"v?\d[\w.!+-]*")
_NAME = re.compile(r"[\w@][\w@./:~+-]*")
_ONE_CONSTRAINT = re.compile(r"(\s*(?:[\^~=]|~>|~=|==|>=)?\s*)v?\d+(?:\.\d+)*(?:[-+.]?[a-wA-W][\w.+-]*)?\s*")
_PEP_440 = r"(?:[<>=!~]=|[<>]|===)[ \t]*[\w.*!+-]+"
# By the file in which the version was found.
_REFRESH = {
    "package-lock.json": "npm update {name}",
    "npm-shrinkwrap.json": "npm update {name}",
    "yarn.lock": "yarn upgrade {name}",
    "pnpm-lock.yaml": "pnpm update --recursive {name}",
    "uv.lock": "uv lock --upgrade-package {name}",
    "poetry.lock": "poetry update --lock {name}",
    "pdm.lock": "pdm update --no-sync {name}",
    "Pipfile.lock": "pipenv upgrade {name}",
    "pylock.toml": "pip lock .",
    "go.mod": "go mod tidy",
    "Cargo.lock": "cargo update {name}@{version} --precise {upgrade}",
    "Gemfile.lock": "bundle lock --conservative --update {name}",
    "composer.lock": "composer update --no-install --with-dependencies {name}",
    "gradle.lockfile": "gradle dependencies --update-locks {name}",
    "packages.lock.json": "dotnet restore --force-evaluate",
}
# Once the manifest asks for the new version, these move nothing else.
_REFRESH_AFTER_EDIT = {
    "package-lock.json": "npm install --package-lock-only",
    "npm-shrinkwrap.json": "npm install --package-lock-only",
    "yarn.lock": "yarn install",
    "pnpm-lock.yaml": "pnpm install --lockfile-only",
}


class NoUpgradeError(Exception):
    """The message says why, and what to do instead."""


@frozen(kw_only=True)
class Upgrade:
    text: str
    """The manifest's. It is unchanged if the manifest does not name a version, and then the command does it all."""
    command: str | None
    """Refreshes the lock file. None if there is none."""
    folder: str
    """Where to run the command, relative to the target."""


def manifest_to_change(findings: Iterable[Finding]) -> str | None:
    """The file whose text `upgraded` needs. None if these are not the findings of a vulnerable package."""
    finding = _speaker(findings)
    return (finding.dependency.manifest or finding.file) if finding and finding.dependency else None


def upgraded(findings: Iterable[Finding], text: str) -> Upgrade:
    """Only the version changes, and no line moves, so several upgrades can be made in one text."""
    finding = _speaker(findings)
    if not (finding and finding.file and (package := finding.dependency)):
        raise NoUpgradeError("it is not about a vulnerable package")
    if not package.upgrade:
        raise NoUpgradeError(f"no fixed version of {package.name} is recorded; replace it, or avoid the feature")
    if not (_VERSION.fullmatch(package.upgrade) and _NAME.fullmatch(package.name)):
        raise NoUpgradeError("its package or version has a name that no registry allows; upgrade it by hand")
    changed = _edited(package, package.upgrade, text) if package.manifest else text
    kind = format_of(finding.file) or ""
    template = (_REFRESH_AFTER_EDIT.get(kind) if changed != text else None) or _REFRESH.get(kind)
    if kind == REQUIREMENTS and "--hash" in text:
        template = "pip-compile --generate-hashes --upgrade-package {name}=={upgrade}"
    if changed == text and not template:
        raise NoUpgradeError(f"{finding.file} does not state the version of {package.name}; upgrade it by hand")
    words = {"name": package.name, "version": package.version, "upgrade": package.upgrade}
    command = template and shlex.join(word.format(**words) for word in template.split())
    return Upgrade(text=changed, command=command, folder=posixpath.dirname(finding.file) or ".")


def _speaker(findings: Iterable[Finding]) -> Finding | None:
    known = [finding for finding in findings if finding.dependency]
    return next((each for each in known if each.dependency and each.dependency.upgrade), next(iter(known), None))


def _edited(package: Dependency, new: str, text: str) -> str:
    line_starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))]
    if (line := package.manifest_line or 1) <= len(line_starts):
        start = line_starts[line - 1]
        for pattern, rewrite in _edits(package):
            if found := re.compile(rf"(?i)[^\r\n]*?{pattern}").match(text, start):
                return text[: found.start("old")] + rewrite(found["old"], new) + text[found.end("old") :]
    raise NoUpgradeError(
        f"line {line} of {package.manifest} does not give {package.name} a version that can be rewritten; "
        f"ask for {new} by hand, or audit again if the file has changed"
    )


def _edits(package: Dependency) -> list[tuple[str, Callable[[str, str], str]]]:
    """Patterns that begin on the manifest's line, each with what makes the new text of its group `old`."""
    name = rf"(?<![\w./@-]){re.escape(package.name)}(?![\w./-])"
    if package.ecosystem == "pypi":
        name = rf"(?<![\w.-]){'[-_.]+'.join(map(re.escape, package.name.split('-')))}(?![\w.-])"
    # The version of a TOML key is its value, or stands in its inline table, or in a table of its own.
    inside = r"(?:[ \t]*=[ \t]*\{[^}]*?|\](?:(?!\n\[)[\s\S])*?)\bversion"
    key = rf"""(?:dependencies\.{re.escape(package.name)}|{name})["']?(?:{inside})?[ \t]*=[ \t]*"""
    in_toml = (rf"""{key}["'](?P<old>[^"'\n]*)["']""", _constraint)
    literal = (rf"(?<![\w.])(?P<old>{re.escape(package.version)})(?![\w.-])", _exactly)
    match package.ecosystem:
        case "pypi":
            specifiers = rf"(?P<old>{_PEP_440}(?:[ \t]*,[ \t]*{_PEP_440})*)"
            extras = r"(?:\[[^\]\n]*\])?"
            bare = rf"""{name}{extras}(?P<old>)(?=[ \t]*(?:[;"'#\r\n]|\Z))"""
            return [
                (in_toml[0], _python_constraint),
                (rf"{name}{extras}[ \t(]*{specifiers}", _specifiers),
                (bare, _specifiers),
            ]
        case "npm" | "composer":
            alias = rf'"npm:{re.escape(package.name)}@'
            return [(rf'(?:"{name}"\s*:\s*"|{alias})(?P<old>[^":/#]*)"', _constraint)]
        case "cargo":
            return [in_toml]
        case "gem":
            return [(rf"""["']{name}["'](?P<old>(?:[ \t]*,[ \t]*["'][^"'\n]*["'])*)""", _gem_constraints)]
        case "golang" if package.name == GO_STANDARD_LIBRARY:
            return [(r"\b(?:toolchain[ \t]+go|go[ \t]+)(?P<old>\d[\w.]*)", _exactly)]
        case "golang":
            return [(rf'{name}"?[ \t]+(?P<old>v[\w.+-]+)(?![\w.+-]|[ \t]*=>)', _exactly)]
        case _:
            return [literal]


def _exactly(_old: str, new: str) -> str:
    return new


def _constraint(old: str, new: str) -> str:
    """A single operator is kept. Anything more elaborate becomes the caret range, which admits nothing older."""
    single = _ONE_CONSTRAINT.fullmatch(old)
    return (single[1] if single else "^") + new


def _python_constraint(old: str, new: str) -> str:
    return _constraint(old, new) if _ONE_CONSTRAINT.fullmatch(old) else _specifiers(old, new)


def _specifiers(old: str, new: str) -> str:
    if _ONE_CONSTRAINT.fullmatch(old):
        return _constraint(old, new)
    try:
        limits = [each for each in SpecifierSet(old) if each.operator in ("<", "<=", "!=") and each.contains(new)]
    except InvalidSpecifier:
        limits = []
    return ",".join([f">={new}", *sorted(map(str, limits))])


def _gem_constraints(old: str, new: str) -> str:
    quote = "'" if "'" in old else '"'
    first = _ONE_CONSTRAINT.fullmatch(old.split(quote)[1]) if old else None
    return f", {quote}{first[1] if first else '>= '}{new}{quote}"
