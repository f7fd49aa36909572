"""What the names of a target's files say about it. Worked out once for all the surveys of a worker."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from attrs import frozen

from workers.contract.paths import is_test_or_example
from workers.contract.rule import read_rule_file
from workers.contract.target import Target, TargetFile
from workers.patterns.foreign import is_third_party
from workers.surveys.survey import SURVEY_RULES

_NOT_A_TEST = re.compile(r"(?i)(?:^|/)(?:examples?|samples|docs?)/")


@frozen
class _Names:
    languages: Mapping[str, str]
    """By suffix."""
    landmarks: re.Pattern[str]
    """Each kind of well-known file is a named group."""


@frozen(kw_only=True)
class Layout:
    product: tuple[TargetFile, ...]
    """Every file that is not a test, an example or third-party code."""
    source: tuple[TargetFile, ...]
    """Those of `product` that are in a programming language."""
    tests: tuple[TargetFile, ...]
    _landmarks: Mapping[str, list[str]]

    def landmarks(self, kind: str) -> list[str]:
        """The paths of one kind in `layout.yml`, the shallowest first."""
        return sorted(self._landmarks.get(kind, ()), key=lambda path: (path.count("/"), path))


@cache
def _names() -> _Names:
    data = read_rule_file(SURVEY_RULES / "layout.yml")
    languages = {suffix: language for language, suffixes in data["languages"].items() for suffix in suffixes}
    groups = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in data["landmarks"].items())
    return _Names(languages, re.compile(groups))


def language_of(file: TargetFile) -> str | None:
    return _names().languages.get(file.path[file.path.rfind(".") :].lower())


def layout_of(target: Target) -> Layout:
    return _layout(target.files)


@lru_cache(maxsize=1)
def _layout(files: tuple[TargetFile, ...]) -> Layout:
    product, tests = [], []
    landmarks = defaultdict(list)
    for file in files:
        folder = file.path[: file.path.rfind("/") + 1]
        if _is_foreign(folder):
            continue
        aside = _is_aside(folder) or is_test_or_example(file.name)
        if not aside:
            product.append(file)
        elif language_of(file) and not _NOT_A_TEST.search(folder):
            tests.append(file)
        if (not aside or folder in ("doc/", "docs/")) and (kind := _landmark(file)):
            landmarks[kind].append(file.path)
    source = tuple(filter(language_of, product))
    return Layout(product=tuple(product), source=source, tests=tuple(tests), landmarks=landmarks)


_is_foreign = lru_cache(maxsize=64)(is_third_party)
_is_aside = lru_cache(maxsize=64)(is_test_or_example)


def _landmark(file: TargetFile) -> str | None:
    pattern = _names().landmarks
    match = pattern.fullmatch(f"/{file.path}".lower()) or pattern.fullmatch(file.name.lower())
    return match.lastgroup if match else None


def lines_in(files: Iterable[TargetFile]) -> int:
    return sum(file.lines for file in files)
