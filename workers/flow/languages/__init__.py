"""The front ends, and the files that each reads. One is imported only when a file needs it: grammars load slowly."""

import importlib
import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from workers.flow.languages.language import Language


class FrontEnd(NamedTuple):
    languages: str
    """Of `workers.contract.languages`, with spaces between them."""
    manifests: str = "$^"
    """A regular expression for the paths of the files that tell its layout."""
    pages: str = "$^"
    """The same for files that it lowers although they are not in its language, such as templates."""


FRONT_ENDS = {
    "javascript": FrontEnd(
        "javascript typescript vue svelte astro",
        r"(?:^|/)(?:package|[jt]sconfig(?:\.[\w.-]+)?)\.json$",
        r"\.(?i:html?|jinja2?|j2|njk|hbs|ejs|jsp)$",
    ),
    "php": FrontEnd("php", r"(?:^|/)composer\.json$", r"\.(?i:twig)$"),
    "python": FrontEnd(
        "python",
        r"(?:^|/)(?:PKG-INFO|pyproject\.toml|setup\.cfg|[^/]*\.dist-info/METADATA)$",
        r"(?:^|(?<!resources)/)templates/.*\.(?i:html?|jinja2?|j2)$",
    ),
    "rust": FrontEnd("rust", r"(?:^|/)Cargo\.toml$"),
    "csharp": FrontEnd("csharp razor asp", r"\.csproj$"),
    "ruby": FrontEnd("ruby erb haml slim", r"\.gemspec$"),
    "go": FrontEnd("go", r"(?:^|/)go\.mod$"),
    "java": FrontEnd(
        "java jsp", pages=r"(?i:(?:mapper|mybatis|dao).*\.xml)$|(?:resources/templates|WEB-INF)/.*\.(?i:html)$"
    ),
}


def front_ends_for(path: str, language: str | None) -> list[str]:
    """A manifest or a template may serve more than one."""
    return [name for name, paths in _paths_read(language) if paths.search(path)]


@cache
def _paths_read(language: str | None) -> list[tuple[str, re.Pattern[str]]]:
    """For each front end that reads any files of this language, a pattern for their paths."""
    patterns = {
        name: "" if language in languages.split() else pages if language else f"{manifests}|{pages}"
        for name, (languages, manifests, pages) in FRONT_ENDS.items()
    }
    return [(name, re.compile(pattern)) for name, pattern in patterns.items() if pattern != "$^"]


def is_manifest(front_end: str, path: str) -> bool:
    return re.search(FRONT_ENDS[front_end].manifests, path) is not None


def load_language(front_end: str) -> "Language":
    language: Language = importlib.import_module(f"{__name__}.{front_end}").LANGUAGE
    return language
