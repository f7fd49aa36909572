"""The names of the packages that a manifest depends on.

Lock files count as manifests, but name nothing: what a dependency itself needs says little about the target.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator

_Reader = Callable[[str], list[str]]
_REQUIREMENT = re.compile(r"\s*+([A-Za-z0-9][\w.-]*+)(?![:+/])")
_TABLES = re.compile(r"(?:[dD]ependencies|^dependency-groups|^require(?:-dev)?|^libraries)$")
_SETUP_LIST = re.compile(
    r"""(?i)require\w{0,12}\s{0,9}=\s{0,9}(\{[^}]*+|[\[(](?>(?:"[^"\n]*+"|'[^'\n]*+'|#.*+|[^\])"'])*))"""
)
_PIPFILE_TABLES = ("packages", "dev-packages")
_REQUIREMENTS_FILE = re.compile(r"(?:^|/)requirements/|requirements[^/]{0,60}$")


def _tables(parse: Callable[[str], object]) -> _Reader:
    """A reader for JSON or TOML. In a file that does not parse, the first word of each line is taken for a name."""

    def read(text: str) -> list[str]:
        try:
            return list(_declared(parse(text)))
        except (ValueError, RecursionError):
            return re.findall(r"""(?m)^[ \t]*["']?([@\w][\w@./-]*+)""", text)

    return read


def _declared(node: object, *, top: bool = True) -> Iterator[str]:
    """The entries of every dependency table, at any depth."""
    if not isinstance(node, dict):
        return
    for key, value in node.items():
        if not (_TABLES.search(key) or (top and key in _PIPFILE_TABLES)):
            yield from _declared(value, top=False)
        elif isinstance(value, list):
            yield from _requirements(value)
        elif isinstance(value, dict):
            for name, detail in value.items():
                yield from _entry(name, detail)


def _entry(name: str, detail: object) -> list[str]:
    """An extra or group holds requirements; a renamed crate or a Gradle alias holds the real name."""
    if isinstance(detail, list) and all(isinstance(item, str) or "include-group" in str(item) for item in detail):
        return _requirements(detail)
    if isinstance(detail, dict):
        return [str(detail.get("package") or detail.get("module") or name)]
    return [name]


def _requirements(lines: Iterable[object]) -> list[str]:
    return [match[1] for line in lines if isinstance(line, str) and (match := _REQUIREMENT.match(line))]


def _toml(text: str) -> object:
    # tomllib takes quadratic time over a key with very many dots.
    if re.search(r"(?m)^(?:[^.\n]*+\.){200}", text):
        raise ValueError("key too deep")
    return tomllib.loads(text)


def _setup_py(text: str) -> list[str]:
    lists = _SETUP_LIST.findall(text)
    return _requirements(re.findall(r"""["']([^"'\n]*+)["'](?!:)""", "\n".join(lists)))


def _setup_cfg(text: str) -> list[str]:
    blocks = re.findall(r"(?m)^install_requires[ \t]*=(.*(?:\n[ \t].*)*)", text)
    return _requirements("\n".join(blocks).splitlines())


def _each(pattern: str) -> _Reader:
    return lambda text: re.findall(pattern, text, re.MULTILINE)


def _maven(text: str) -> list[str]:
    blocks = [block.partition("</dependency>")[0] for block in text.split("<dependency>")[1:]]
    return [":".join(re.findall(r"<(?:group|artifact)Id>\s*+([\w.-]+)", block)[:2]) for block in blocks]


_GRADLE = _each(r"""^[ \t]*\w+[ (]++(?:platform\(|group: *)?["']([\w.-]++(?::[\w.-]+)?)""")
_RUBY = _each(r"""^[ \t]*(?:gem|pod|\w+\.(?:add_\w{0,12})?dependency)[ (]++["']([\w./-]+)""")
_NUGET = _each(r"""<(?:PackageReference|PackageVersion|package)\s[^<>]{0,200}?(?:Include|id)=["']([\w.-]+)""")
_CONDA = _each(r"^[ \t]*- ++(?:[\w-]++::)?([\w.-]+)")
_READERS: dict[str, _Reader] = {
    **dict.fromkeys(("package.json", "composer.json"), _tables(json.loads)),
    **dict.fromkeys(("pyproject.toml", "pipfile", "cargo.toml", "libs.versions.toml"), _tables(_toml)),
    **dict.fromkeys(("build.gradle", "build.gradle.kts"), _GRADLE),
    **dict.fromkeys(("gemfile", "podfile", ".gemspec", ".podspec"), _RUBY),
    **dict.fromkeys((".csproj", ".fsproj", ".vbproj", "packages.config", "directory.packages.props"), _NUGET),
    **dict.fromkeys(("environment.yml", "environment.yaml"), _CONDA),
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    "pom.xml": _maven,
    "go.mod": _each(r"^[ \t]*(?:require +)?([\w./-]++) +v\d(?!.{0,99}// indirect)"),
    "pubspec.yaml": _each(r"^  (\w+):"),
    "package.swift": _each(r'url: *"https://([\w./-]+)'),
    "mix.exs": _each(r"^[ \t]*\{:(\w+),"),
}
_LOCK_FILES = frozenset(
    """bun.lock bun.lockb cargo.lock composer.lock gemfile.lock go.sum gradle.lockfile mix.lock npm-shrinkwrap.json
    package-lock.json package.resolved packages.lock.json pdm.lock pipfile.lock pnpm-lock.yaml podfile.lock
    poetry.lock pubspec.lock pylock.toml uv.lock yarn.lock""".split()  # noqa: SIM905
)


def dependencies(path: str, name: str, suffix: str, text: str) -> list[str] | None:
    """None when the file is not a manifest. `path`, `name` and `suffix` are lower case."""
    if reader := _READERS.get(name) or _READERS.get(suffix):
        return reader(text)
    if suffix in (".txt", ".in", ".pip") and _REQUIREMENTS_FILE.search(path):
        return _requirements(text.splitlines())
    return [] if name in _LOCK_FILES else None
