"""What a patch may not do, however clean the scan after it: silence a tool, or take a test away."""

import posixpath
import re
import tomllib
from collections import Counter
from pathlib import Path

from orchestrator.fix.patch import Changes, PatchError
from orchestrator.settings.files import PYPROJECT
from workers.citations.allow_comments import allowances
from workers.contract.paths import is_test_or_example

PASSED = ("adds no suppression", "removes no test")

_SETTINGS_OF_TOOLS = re.compile(
    r"orchestrate\.toml|\.\w*ignore(?:\.ya?ml)?|\.gitattributes|\.bandit|\.?gitleaks\.toml|osv-scanner\.toml"
    r"|\.(?:checkov|grype|hadolint|semgrep)\.ya?ml|zizmor\.ya?ml|\.secrets\.baseline|CACHEDIR\.TAG|pyvenv\.cfg"
)
_SILENCER = re.compile(
    r"(?i)\b(?:nosec|nosem(?:grep)?|noqa|nosonar|nolint|eslint-disable|gitleaks:allow|allowlist secret|checkov:skip"
    r"|(?:trivy|tfsec|zizmor|phpcs): ?ignore|hadolint ignore|(?:pylint|rubocop): ?disable|shellcheck disable"
    r"|suppress(?:fb)?warnings|suppressmessage|pragma warning disable)\b|\b(?:lgtm|codeql) ?\["
)
_NAMED_TEST = re.compile(
    r"""\b(?:def|func|fn|function|void|class)[ \t]+([Tt]est\w*)|(?<![\w.])(?:it|test|describe)[( ]\s*["'`]([^\n"'`]*)"""
    r"""|(@Test\b|\#\[(?:\w+::)?test\]|\[(?:Fact|Theory|Test)\]|"test"\s*:[^\n]*?(?=,?\s*$))""",
    re.MULTILINE,
)
_ASSERTION = re.compile(r"\b(?:[Aa]ssert\w*|expect|should|raises|require\.[A-Z]\w*|t\.(?:Error|Fatal|Fail)\w*)\b")
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#(?!\[)|//).*")
_SKIP = re.compile(
    r"\b(?:mark\.(?:skip|xfail)|pytest\.(?:skip|xfail|importorskip|exit)|unittest\.(?:skip|expectedFailure)|[Ss]kipTest"
    r"|(?:it|test|describe)\.(?:skip|only|todo)|x(?:it|test|describe)\(|t\.Skip|markTestSkipped|collect_ignore"
    r"|pytest_(?:ignore_collect|collection_modifyitems)|__test__|testPathIgnorePatterns|norecursedirs|testpaths|addopts)"
    r"|@(?:Disabled|Ignore|skip)|#\[ignore"
)


def check(root: Path, changes: Changes) -> None:
    for change in changes:
        old, new = change.texts(root)
        if _suppresses(change.path, old, new):
            raise PatchError(f"it adds a suppression, or changes what the tools look at, in {change.path}")
        if _loses_test(change.path, _COMMENT.sub("", old), _COMMENT.sub("", new)):
            raise PatchError(f"it removes or skips a test, or an assertion of one, in {change.path}")


def _suppresses(path: str, old: str, new: str) -> bool:
    name = posixpath.basename(path)
    if _SETTINGS_OF_TOOLS.fullmatch(name) or (name == PYPROJECT and _tool_tables(old) != _tool_tables(new)):
        return True
    moved = Counter(allowances(new).values()) - Counter(allowances(old).values())
    return bool(moved) or _gains(_SILENCER, old, new)


def _tool_tables(text: str) -> object:
    try:
        tools = tomllib.loads(text.removeprefix("\ufeff")).get("tool", {})
    except tomllib.TOMLDecodeError:
        return text
    return [tools.get(name) for name in ("orchestrate", "bandit", "pytest")] if isinstance(tools, dict) else tools


def _loses_test(path: str, old: str, new: str) -> bool:
    """Rust keeps tests beside the code, and npm names its suite in the manifest."""
    is_test = is_test_or_example(path)
    if (is_test or path.endswith((".rs", "package.json"))) and _gains(_NAMED_TEST, new, old):
        return True
    return _gains(_SKIP, old, new) or (is_test and len(_ASSERTION.findall(new)) < len(_ASSERTION.findall(old)))


def _gains(pattern: re.Pattern[str], old: str, new: str) -> bool:
    return bool(Counter(pattern.findall(new)) - Counter(pattern.findall(old)))
