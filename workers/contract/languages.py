"""The programming language of a file, by its name or by how it begins. A file that has one is *source*.

A page that embeds a program has its own name (`vue`, `erb`, `jsp`), since it needs its own reader. Markup, styles,
templates without code, SQL, configuration and build descriptions have none.
"""

import re
from collections.abc import Collection

from identify.extensions import EXTENSIONS, NAMES
from identify.interpreters import INTERPRETERS

# Tags of `identify` that are also our names. Where a file has several, the first here counts: `.h` is C.
_PLAIN_TAGS = """python javascript go java php ruby rust c perl shell kotlin scala groovy swift dart lua r julia
    objective-c powershell batch fish nushell awk elixir erlang gleam haskell ocaml clojure scheme elm purescript zig
    nim crystal vala pascal fortran cuda cython solidity gdscript vue svelte astro templ erb ejs"""
_BY_TAG = {
    "objective-c++": "objective-c",
    **{tag: tag for tag in _PLAIN_TAGS.split()},
    "c++": "cpp",
    "c#": "csharp",
    "f#": "fsharp",
    "vb": "visual-basic",
    "asm": "assembly",
    "coffee": "coffeescript",
    "jsx": "javascript",
    "ts": "typescript",
    "tsx": "typescript",
    "luau": "lua",
    "jupyter": "python",
}
# What `identify` lacks.
_MORE_EXTENSIONS = {
    "typescript": "mts cts",
    "php": "php3 php7 php8 ctp",
    "ruby": "ru",
    "perl": "psgi",
    "shell": "ksh",
    "jsp": "jsp jspx jspf",
    "razor": "cshtml vbhtml razor",
    "asp": "asp aspx ascx ashx asmx",
    "haml": "haml",
    "slim": "slim",
    "elixir": "eex heex",
    "coldfusion": "cfm cfc",
    "visual-basic": "vbs vba bas",
    "cobol": "cob cbl",
    "fortran": "f f77 for",
    "ada": "adb ads",
    "apex": "trigger",
    "abap": "abap",
    "lisp": "lisp el rkt",
    "tcl": "tcl",
    "vyper": "vy",
    "javascript": "gs jsm",
    "groovy": "gsp",
    "pascal": "dpr",
    "plsql": "pls plb pkb",
    "raku": "raku rakumod",
    "verilog": "sv svh",
    "vhdl": "vhdl",
    "haxe": "hx",
    "standard-ml": "sml",
    "yacc": "y yy",
    **{name: name for name in ("cairo", "circom", "hack", "mojo", "move", "odin", "qml", "rego")},
}
_MORE_INTERPRETERS = {
    "python": "pypy uv",
    "javascript": "bun deno zx",
    "typescript": "ts-node tsx",
    "lua": "lua luajit",
    "r": "Rscript",
    "powershell": "pwsh",
    "tcl": "tclsh",
    "fish": "fish",
}
# These extensions also name what is no program, such as a compiler's list of dependencies or a LaTeX class.
_BY_CONTENT = {
    "d": ("d", r"^(?:module|import) [\w.]+ ?[;:,]"),
    "v": ("verilog", r"^endmodule\b|^module \w+ ?[#(;]"),
    "cls": ("apex", r"^(?:public|global|private) [\w ]*(?:class|interface) \w"),
    "res": ("rescript", r"^(?:let|open|type|module) \w"),
}
# These use a language's syntax to describe a build or its dependencies.
_BUILD_DESCRIPTIONS = frozenset({"gradle", "sbt", "gyp", "gypi", "gemspec", "edn", "Gemfile", "Brewfile"})
USUAL_SUFFIXES = {"javascript": ".js", "typescript": ".ts", "python": ".py"}
"""For handing a script of any name to code that goes by suffixes."""
_LONGEST_SHEBANG = 256


def _from_tags(table: dict[str, set[str]], more: dict[str, str]) -> dict[str, str]:
    def language(tags: Collection[str]) -> str | None:
        return next((name for tag, name in _BY_TAG.items() if tag in tags), None)

    known = {key: name for key, tags in table.items() if key not in _BUILD_DESCRIPTIONS and (name := language(tags))}
    return known | {key: name for name, keys in more.items() for key in keys.split()}


_BY_EXTENSION = _from_tags(EXTENSIONS, _MORE_EXTENSIONS)
_BY_NAME = _from_tags(NAMES, {})
_BY_INTERPRETER = _from_tags(INTERPRETERS, _MORE_INTERPRETERS)
LANGUAGES = frozenset({*_BY_EXTENSION.values(), *_BY_INTERPRETER.values(), *(name for name, _ in _BY_CONTENT.values())})


def language_of(path: str, text: str = "") -> str | None:
    """`text` is the file's content, or the start of it. A notebook is taken for Python."""
    name = path.rpartition("/")[2]
    extension = name.rpartition(".")[2].lower() if "." in name else ""
    # Qt's translations, and style sheets that only look up the paths of their images.
    if (extension == "ts" and text.startswith("<?xml")) or name.endswith((".css.erb", ".scss.erb")):
        return None
    if language := _BY_NAME.get(name) or _BY_EXTENSION.get(extension):
        return language
    if extension in _BY_CONTENT:
        language, sign = _BY_CONTENT[extension]
        return language if re.search(sign, text, re.MULTILINE) else None
    # A template or a document may begin as the script that it shows.
    if extension in EXTENSIONS and extension != "inc":
        return None
    if text.startswith("#!"):
        return _interpreted_by(text[2:_LONGEST_SHEBANG].partition("\n")[0])
    return "php" if text.startswith("<?php") else None


def _interpreted_by(command: str) -> str | None:
    """Any word may be the interpreter, as in `/usr/bin/env -S python3.12 -u`."""
    programs = (word.rpartition("/")[2].rstrip("0123456789.") for word in command.split())
    return next(filter(None, map(_BY_INTERPRETER.get, programs)), None)
