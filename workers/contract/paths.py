"""What a path says about a file."""

import re

SOURCE_SUFFIXES = (
    *(".py", ".pyi", ".pyw", ".js", ".jsx", ".mjs", ".cjs", ".tsx", ".vue", ".svelte", ".rb", ".php", ".pl", ".lua"),
    *(".go", ".java", ".kt", ".scala", ".rs", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".swift"),
    *(".sh", ".bash", ".ps1", ".dart", ".ex", ".exs", ".erl", ".hs", ".clj", ".groovy", ".zig", ".sol"),
    *(".sql", ".tf", ".html", ".yml", ".yaml", ".toml"),
)
"""Files that are code whatever bytes they hold. `.ts` is missing because video streams share it."""

_TEST_OR_EXAMPLE = re.compile(
    r"(?:^|/)(?:(?i:tests?|__tests__|__mocks__|specs?|e2e|cypress|testdata|fixtures|examples|samples|docs?|\w+_tests))/"
    # Deep in a project, `example` is as often the name of a feature.
    r"|^(?:[^/]+/){0,2}(?i:example)/"
    r"|(?:^|/)(?:dummy|fake|mock|test)[_-]?(?:servers?|certs)/"
    r"|(?:^|/)(?:docs_src|testing|step_definitions|test_?(?:util|helper)s?|t/(?:unit|integration|smoke)|bench|benchmarks)/"
    r"|(?:^|/)(?:test_[^/]*\.py|tests?\.py|conftest\.py|[^/]*_(?:test|spec)\.\w+|[^/]*\.(?:test|spec)\.\w+"
    r"|(?:cypress|playwright|jest|vitest|karma|wdio)\.conf(?:ig)?\.\w+"
    r"|[^/]*Tests?\.(?:java|kt|cs)|[^/]*\.(?:example|sample))$"
)
_DEVELOPMENT_AID = re.compile(
    r"(?:^|/)(?:tutorials?|demos?|bench(?:marks?)?|scaffolds?|project_template)/|^(?:integration|scripts|tools)/"
)
_SITE_ASSET = re.compile(r"(?:^|/)(?:app/(?:javascript|assets|frontend)|resources/(?:assets|js)|wwwroot|webapp)/")
# com/example/ is the package that Java's project generators start real applications in.
_JVM_PACKAGE = re.compile(r"(?<=src/main/).*/|\b(?:com|org|net)/example/")
_PROSE = re.compile(
    r"(?i)\.(?:md|rst|adoc)$|(?:^|/)(?:PKG-INFO|METADATA|(?:README|CHANGES|CHANGELOG|HISTORY)(?:\.txt)?)$"
)
_TRANSLATION = re.compile(r"(?i)(?:^|/)(?:locales?|i18n|l10n|translations?)/")


def is_prose(path: str) -> bool:
    return _PROSE.search(path) is not None


def is_translation(path: str) -> bool:
    return _TRANSLATION.search(path) is not None


def is_test_or_example(path: str) -> bool:
    return _TEST_OR_EXAMPLE.search(_JVM_PACKAGE.sub("", path)) is not None


def is_development_aid(path: str) -> bool:
    """Whether a released package keeps the file for its developers. An application may well live in such a folder."""
    return _DEVELOPMENT_AID.search(path) is not None


def is_site_asset(path: str) -> bool:
    """Whether it lies where a web framework keeps the scripts of an application's own pages."""
    return _SITE_ASSET.search(path) is not None
