"""What the target's files say about its tests, read before any of its code runs."""

import re

from workers.contract.paths import is_test_or_example
from workers.contract.target import Target

_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests?|conftest)\.py$|(?:^|/)tests?/.*\.py$")
_SETTINGS_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_PYTEST_SECTION = re.compile(r"(?m)^\[(?:tool[.:])?pytest\b")


def text_of(target: Target, path: str) -> str:
    """Empty if there is no such file."""
    try:
        return target.read(path)
    except OSError:
        return ""


def has_python_tests(target: Target) -> bool:
    if any(_TEST_FILE.search(file.path) for file in target.files):
        return True
    return any(_PYTEST_SECTION.search(text_of(target, name)) for name in _SETTINGS_FILES)


def python_product(target: Target) -> list[str]:
    """The Python files that are neither tests nor examples."""
    return [file.path for file in target.ending_in(".py") if not is_test_or_example(file.path)]
