"""XML whose elements know their lines."""

from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

_LINE = "{orchestrate}line"


class _Builder(TreeBuilder):
    expat: Any

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        return super().start(tag.rpartition("}")[2], {**attrs, _LINE: str(self.expat.CurrentLineNumber)})

    def end(self, tag: str, /) -> Element:
        return super().end(tag.rpartition("}")[2])


def parse_xml(text: str) -> Element:
    """Tags lose their namespace."""
    from defusedxml.ElementTree import DefusedXMLParser, ParseError

    builder = _Builder()
    parser = DefusedXMLParser(target=builder)
    builder.expat = parser.parser
    try:
        parser.feed(text)
        root: Element = parser.close()
    except ParseError as error:
        raise ValueError(f"not valid XML: {error}") from error
    return root


def line_of(element: Element) -> int:
    return int(element.attrib[_LINE])


def text_of(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()
