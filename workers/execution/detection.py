"""What the target's files say about its tests, read before any of its code runs."""

import re

from workers.contract.paths import is_test_or_example
from workers.contract.target import Target

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$|(?:^|/)tests?/.*\.py$")
_TEST = re.compile(r"(?m)^[ \t]*(?:(?:async )?def test|class \w+\(.*TestCase)")
_SAMPLE_INPUT = re.compile(r"(?:^|/)(?:testdata|fixtures|__fixtures__)/")
_SETTINGS_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_PYTEST_SECTION = re.compile(r"(?m)^\[(?:tool[.:])?pytest\b")
_ADDOPTS = re.compile(r"(?m)^addopts\b.*(?:\n[ \t\"'#-].*)*")


def text_of(target: Target, path: str) -> str:
    """Empty if there is no such file."""
    try:
        return target.read(path)
    except OSError:
        return ""


def own_files(target: Target, suffix: str) -> list[str]:
    """Without the sample projects that a tool's tests work on."""
    return [file.path for file in target.files if file.path.endswith(suffix) and not _SAMPLE_INPUT.search(file.path)]


def python_test_files(target: Target) -> list[str]:
    return list(filter(_TEST_FILE.search, own_files(target, ".py")))


def has_python_tests(target: Target) -> bool:
    return any(_TEST.search(text_of(target, path)) for path in python_test_files(target)) or _configures_pytest(target)


def has_pytest_suite(target: Target) -> bool:
    return has_python_tests(target) and django_script(target) is None


def django_script(target: Target) -> str | None:
    """The `manage.py` that runs the tests. A Django project that has set pytest up uses that instead."""
    scripts = [path for path in own_files(target, "manage.py") if re.fullmatch(r"(?:[^/]+/)?manage\.py", path)]
    scripts = [path for path in scripts if not is_test_or_example(path) and "django" in text_of(target, path)]
    if not scripts or _configures_pytest(target) or own_files(target, "conftest.py"):
        return None
    return min(scripts, key=len)


def _configures_pytest(target: Target) -> bool:
    return any(_PYTEST_SECTION.search(text_of(target, name)) for name in _SETTINGS_FILES)


def turns_on_pytest_cov(target: Target) -> bool:
    options = (found for name in _SETTINGS_FILES for found in _ADDOPTS.findall(text_of(target, name)))
    return any(re.search(r"--cov(?![\w-])", found) for found in options)


def python_product(target: Target) -> list[str]:
    """The Python files that are neither tests nor examples."""
    return [file.path for file in target.ending_in(".py") if not is_test_or_example(file.path)]
