"""JUnit XML, in the dialects that test runners write.

junitparser is not used: it expands entities, refuses a namespaced report and loses top-level cases.
"""

import enum
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from attrs import frozen
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from sandbox.base.text import decode
from workers.formats.loose import parse_line

# Runners copy a test's output into the report, colour codes and all, although XML forbids these.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:x0*1[bB]|0*27|x?0+);")
_COLOUR = re.compile(r"(?:\x1b|&#x1[bB];|&#27;|#x1B)\[[\d;]*m")


class Result(enum.StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    """It could not be loaded, set up or torn down."""
    SKIPPED = "skipped"


@frozen(kw_only=True)
class Case:
    name: str
    result: Result
    group: str = ""
    """Its class, module or suite."""
    file: str | None = None
    line: int | None = None
    message: str = ""
    trace: str = ""


_SUITES = ("testsuites", "testsuite")
_NOT_ZERO = re.compile(r"\s*0*[1-9]")
_NOT_RUN = ("notrun", "skipped", "disabled", "untested")
_RESULTS = {"failure": Result.FAILED, "error": Result.ERROR, "skipped": Result.SKIPPED}


def read_junit(data: bytes) -> list[Case]:
    """Every test case. What is not a whole JUnit report raises ValueError."""
    text = _FORBIDDEN.sub("", without_colour(decode(data))).lstrip()
    try:
        root = fromstring(re.sub(r"^<\?xml[^>]*>", "", text))
    except (ParseError, DefusedXmlException) as error:
        raise ValueError(f"it is not plain, well-formed XML ({error})") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in _SUITES:
        raise ValueError(f"it is not a JUnit report: it starts with <{root.tag[:40]}>")
    cases = [case for suite in root.iter() if suite.tag in _SUITES for case in _cases(suite)]
    counts = (suite.get(key, "") for suite in root.iter("testsuite") for key in ("failures", "errors"))
    if any(map(_NOT_ZERO.match, counts)) and not any(case.result in (Result.FAILED, Result.ERROR) for case in cases):
        raise ValueError("it counts failures, but lists none")
    return cases


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def _cases(suite: Element) -> Iterator[Case]:
    elements = suite.findall("testcase")
    if suite.find("error") is not None:
        # A suite whose set-up failed carries the error itself.
        elements.append(suite)
    for element in elements:
        # Node gives a failure to a test that is only planned, and marks it as skipped too.
        order = ("skipped",) if element.find("skipped[@type='todo']") is not None else _RESULTS
        ending = next((child for tag in order for child in element.findall(tag)), Element("passed"))
        not_run = element.get("status") in _NOT_RUN
        yield Case(
            name=element.get("name") or "unnamed test",
            result=_RESULTS.get(ending.tag, Result.SKIPPED if not_run else Result.PASSED),
            group=element.get("classname") or suite.get("name") or "",
            file=element.get("file") or suite.get("file"),
            line=parse_line(element.get("line")),
            message=ending.get("message", "").strip(),
            trace="".join(ending.itertext()).strip(),
        )
