"""The names of the packages that a manifest depends on, from which the inventory learns what a project is about.

This runs outside the sandbox, so it is bounded. The formats that the bill of materials reads are read by the same code;
the others are only searched. Lock files count as manifests, but name nothing: what a dependency itself needs says
little about the target.
"""

import contextlib
import re
from collections.abc import Callable

from sandbox.base.text import with_unix_line_ends
from workers.supply.names import REQUIREMENTS, format_of

_Reader = Callable[[str], list[str]]
_PARSED = (REQUIREMENTS, "pyproject.toml", "Pipfile", "setup.cfg", "package.json", "Cargo.toml", "go.mod")
_LONGEST_PARSED = 100_000
_INDIRECT_MODULE = re.compile(r"(?m)^.*// indirect.*")
_FIRST_WORD = re.compile(r"""(?m)^[ \t]*+["']?([@\w][\w@./-]*+)""")
_SETUP_LIST = re.compile(
    r"""(?i)require\w{0,12}\s{0,9}=\s{0,9}(\{[^}]*+|[\[(](?>(?:"[^"\n]*+"|'[^'\n]*+'|#.*+|[^\])"'])*))"""
)


def _parsed(kind: str, text: str) -> list[str]:
    """In a file that is too long or does not parse, the first word of each line is taken for a name."""
    from workers.supply.bill import READERS

    text = _INDIRECT_MODULE.sub("", text)
    if len(text) <= _LONGEST_PARSED:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return [str(package.name) for package in READERS[kind](text).packages]
    return _FIRST_WORD.findall(text)


def _setup_py(text: str) -> list[str]:
    """The bill's reader gives the text to Python's parser, which must stay in the sandbox."""
    quoted = re.findall(r"""["']([^"'\n]*+)["'](?!:)""", "\n".join(_SETUP_LIST.findall(text)))
    return _FIRST_WORD.findall("\n".join(quoted))


def _composer(text: str) -> list[str]:
    tables = re.findall(r'"require(?:-dev)?"\s*+:\s*+\{([^}]*+)', text)
    return re.findall(r'"([\w./-]++)"\s*+:', ",".join(tables).replace("\\/", "/"))


def _each(pattern: str) -> _Reader:
    return lambda text: re.findall(pattern, text, re.MULTILINE)


def _maven(text: str) -> list[str]:
    blocks = [block.partition("</dependency>")[0] for block in text.split("<dependency>")[1:]]
    return [":".join(re.findall(r"<(?:group|artifact)Id>\s*+([\w.-]+)", block)[:2]) for block in blocks]


_GRADLE = _each(r"""^[ \t]*\w+[ (]++(?:platform\(|group: *)?["']([\w.-]++(?::[\w.-]+)?)""")
_RUBY = _each(r"""^[ \t]*(?:gem|pod|\w+\.(?:add_\w{0,12})?dependency)[ (]++["']([\w./-]+)""")
_NUGET = _each(r"""<(?:PackageReference|PackageVersion|package)\s[^<>]{0,200}?(?:Include|id)=["']([\w.-]+)""")
_CONDA = _each(r"^[ \t]*- ++(?:[\w-]++::)?([\w.-]+)")
_SEARCHES: dict[str, _Reader] = {
    "composer.json": _composer,
    "libs.versions.toml": _each(r"""(?:module|group|^[\w.-]++) *+= *+["']([A-Za-z][\w.-]*+(?::[\w.-]++)?)"""),
    **dict.fromkeys(("build.gradle", "build.gradle.kts"), _GRADLE),
    **dict.fromkeys(("gemfile", "podfile", ".gemspec", ".podspec"), _RUBY),
    **dict.fromkeys((".csproj", ".fsproj", ".vbproj", "packages.config", "directory.packages.props"), _NUGET),
    **dict.fromkeys(("environment.yml", "environment.yaml"), _CONDA),
    "setup.py": _setup_py,
    "pom.xml": _maven,
    "pubspec.yaml": _each(r"^  (\w+):"),
    "package.swift": _each(r'url: *"https://([\w./-]+)'),
    "mix.exs": _each(r"^[ \t]*\{:(\w+),"),
}
_OTHER_LOCK_FILES = ("bun.lockb", "go.sum")


def declared_names(path: str, text: str) -> list[str] | None:
    """None when the file is not a manifest."""
    name = path.rpartition("/")[2].lower()
    if (kind := format_of(path)) and kind in _PARSED:
        return _parsed(kind, with_unix_line_ends(text))
    if reader := _SEARCHES.get(name) or _SEARCHES.get(name[name.rfind(".") :]):
        return reader(with_unix_line_ends(text))
    return [] if kind or name in _OTHER_LOCK_FILES else None
