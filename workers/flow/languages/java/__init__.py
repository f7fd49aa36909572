"""Java's front end. It also reads what holds a Java program's pages and queries: JSP, Thymeleaf and MyBatis."""

import re
from collections.abc import Sequence

import tree_sitter
import tree_sitter_java

from sandbox.base.text import with_unix_line_ends
from workers.contract.paths import is_test_or_example
from workers.flow import ir
from workers.flow.languages.java import mybatis, pages
from workers.flow.languages.java.declarations import Declarations
from workers.flow.languages.language import Language
from workers.flow.languages.syntax import parse

_GRAMMAR = tree_sitter.Language(tree_sitter_java.language())
# The grammar lacks `String @Nullable ... names`.
_ANNOTATED_ELLIPSIS = re.compile(r"(?<=[\w>\]] )@\w+(?= ?\.\.\.)")


class Java(Language):
    name = "java"
    prefix = "java"
    example = "App.java"
    standard_modules = frozenset({"java", "javax", "jakarta", "jdk", "sun"})
    enforces_types = True
    text_classes = ("java.lang.String()", "java.lang.CharSequence()", "java.io.Serializable()")
    implicit_receiver = True

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        text, suffix = with_unix_line_ends(data.decode(errors="replace")), path.rpartition(".")[2].lower()
        if suffix == "xml":
            return mybatis.lower_mapper(text)
        if suffix == "html":
            text = pages.thymeleaf_as_java(path, text)
        elif suffix != "java":
            text = pages.jsp_as_java(path, text)
        elif is_test_or_example(path) and not any(map(text.__contains__, worth_reading)):
            return ir.Module("", ())
        source = _ANNOTATED_ELLIPSIS.sub("", text).encode()
        root, skipped = parse(_GRAMMAR, source)
        return Declarations(source).module(root, skipped)


LANGUAGE = Java()
