"""What a source file imports and which fields it declares. Every pattern is bounded, so hostile text costs no more."""

import re
from collections.abc import Iterator

_JAVASCRIPT = r"""(?:from|import|require)[ (]{1,3}["']([@\w][\w@:./-]{0,99})["']"""
_DOTTED = r"\n(?:import|using|use|pub use|extern crate) (?:static )?([\w.\\:]{1,100})"
_IMPORTS = {
    suffix: re.compile(pattern)
    for suffixes, pattern in {
        ".py": r"\n[ \t]*+(?:import ([\w., ]{1,200}+)(?=[\r\n#;]|\Z)|from (\w[\w.]{0,99}) import ([\w, ]{0,200}))",
        ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .astro": _JAVASCRIPT,
        ".java .kt .scala .groovy .cs .swift .rs .php": _DOTTED,
        ".go": r'\n(?:import |[ \t]++)(?:[\w.]{1,40} )?"([\w./-]{1,100})"(?![,:])',
        ".rb": r"""\nrequire ["']([\w./-]{1,100})""",
        ".dart": r"""\nimport ["']package:(\w{1,100})""",
        ".c .h .cc .cpp .hpp .m .mm": r"\n#(?:include|import) <(\w{1,100})[/.]",
    }.items()
    for suffix in suffixes.split()
}
SOURCE_SUFFIXES = frozenset({*_IMPORTS, ".ex", ".sql", ".prisma", ".graphql", ".gql", ".proto"})

_FIELDS = {
    "pii": """e_?mail(?:_?address)?|(?:phone|mobile)_?number|phone|(?:first|last|full|given|family)_?name|surname|ssn
        |date_?of_?birth|birth_?(?:date|day)|dob|passport_?number|(?:national|tax)_?id|(?:postal|zip)_?code|iban
        |(?:street|home|billing|shipping)_?address|credit_?card|card_?number""",
    "multitenant": "(?:tenant|org|organi[sz]ation|workspace)_?id|tenant",
    "commerce": "sku|cart_?id|(?:coupon|discount|promo)_?code",
    "auth": "password(?:_?(?:hash|digest))?|(?:hashed|encrypted)_?password",
}
_SIGNALLING_FIELD = re.compile(
    "|".join(f"(?P<{signal}>{names})" for signal, names in _FIELDS.items()), re.VERBOSE | re.ASCII
)
_ATTRIBUTE = re.compile(r"\n[ \t]++(\w{3,20}+) ?[:=]")
# A member may follow its modifiers and type (`private String email`, `t.string :email`).
_MEMBER = re.compile(
    r"""\n[ \t]*+(?:(?:private|public|protected|va[lr]|pub|readonly|optional|field|[sS]tring\??|[lL]ong|UUID|Guid|int
    |LocalDate|DateTime|t\.\w++)[ ]){0,3}[:"'`]?(\w{3,20})\b""",
    re.VERBOSE,
)
_INLINE_MEMBER = re.compile(r"[{,] ?(\w{3,20}+): ?(?:[sS]tring|DataTypes|\{ ?type)")
_COLUMN = re.compile(r"""(?i)[(,]\s*+["`]?(\w{3,20}+)["`]?\s++(?:text|n?varchar|char|date|int|bigint|uuid)""")
_MODEL_PATH = re.compile(r"model|schema|entit(?:y|ies)|migrat|serializer|dto|\.(?:sql|prisma|graphql|gql|proto)$")
_SQL_MARKS = ("CREATE TABLE", "create table")
_MODEL_MARKS = {
    ".py": ("Model)", "Model,", "Column(", "mapped_column(", "Schema)", "@dataclass"),
    ".go": ('`gorm:"', '`db:"', '`bson:"'),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".ts"), ("Schema(", "@Entity", "Table(", "DataTypes.")),
    **dict.fromkeys((".java", ".kt"), ("@Entity", "@Document")),
}


def imports(suffix: str, text: str) -> Iterator[str]:
    if suffix not in _IMPORTS:
        return
    # The patterns start with a line break, which is much faster to search for than `^`.
    text = "\n" + text
    for match in _IMPORTS[suffix].finditer(text):
        if suffix == ".py":
            yield from _python_imports(match)
        elif not _commented_out(text, match.start()):
            yield match[1]


def _python_imports(statement: re.Match[str]) -> list[str]:
    modules, package, members = statement.groups()
    if modules:
        return _python_names(modules)
    # `from google import genai` names a package; `from flask import session` names a feature.
    lower_case = [name for name in _python_names(members) if name.isalpha() and name.islower()]
    return [package, *(f"{package}.{name}" for name in lower_case)]


def _commented_out(text: str, position: int) -> bool:
    before = text[max(0, position - 200) : position + 1]
    return before.rpartition("\n")[2].lstrip().startswith(("//", "/*", "* "))


def _python_names(listed: str) -> list[str]:
    parts = [part.split() for part in listed.split(",")]
    return [words[0] for words in parts if len(words) == 1 or words[1:2] == ["as"]]


def fields(path: str, suffix: str, text: str) -> Iterator[tuple[str, str]]:
    """The signal and name of each field that gives a signal, in files that define models or schemas."""
    patterns = [_COLUMN] if any(mark in text for mark in _SQL_MARKS) else []
    if _MODEL_PATH.search(path) or any(mark in text for mark in _MODEL_MARKS.get(suffix, ())):
        patterns += [_ATTRIBUTE] if suffix == ".py" else [_MEMBER, _INLINE_MEMBER]
    for name in dict.fromkeys(name for pattern in patterns for name in pattern.findall(text)):
        if (match := _SIGNALLING_FIELD.fullmatch(name.lower())) and match.lastgroup:
            yield match.lastgroup, name
