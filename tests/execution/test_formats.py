"""The JUnit and LCOV readers."""

import pytest

from workers.formats.junit import read_junit
from workers.formats.lcov import read_lcov

NESTED = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites xmlns="urn:example"><testsuite name="outer" file="a.rb"><testsuite name="inner">
  <testcase name="é" classname="A" line="3"><failure message="no">\x1b[31mred\x1b[0m\x07</failure></testcase>
  <testcase name="off" status="notrun"/>
</testsuite><testcase name="fine"><system-out>failure</system-out></testcase><error message="set-up"/></testsuite>
</testsuites>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_junit_dialects(encoding):
    cases = {case.name: case for case in read_junit(NESTED.encode(encoding))}
    results = {name: case.result for name, case in cases.items()}
    assert results == {"é": "failed", "off": "skipped", "fine": "passed", "outer": "error"}
    assert (cases["é"].trace, cases["é"].line, cases["fine"].file) == ("red", 3, "a.rb")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "<html/>",
        '<!DOCTYPE t [<!ENTITY a "b">]><testsuite name="&a;"/>',
        '<testsuite failures="1"><testcase name="a"/></testsuite>',
    ],
)
def test_what_is_not_sound_junit_is_refused(text):
    with pytest.raises(ValueError, match=r"^it "):
        read_junit(text.encode())


def test_lcov_records_of_one_file_add_up():
    text = (
        "TN:\r\nSF:a b.c\r\nFN:1,f\r\nDA:1,0\r\nDA:2,0,sum\r\nend_of_record\r\n\r\nSF:a b.c\nDA:1,2e+3\nend_of_record"
    )
    assert read_lcov(text.encode()) == {"a b.c": {1: True, 2: False}}


@pytest.mark.parametrize("text", ["SF:a\nDA:1,1\n", "DA:1,1\n", "SF:a\nDA:x\nend_of_record", "<coverage/>"])
def test_what_is_not_whole_lcov_is_refused(text):
    with pytest.raises(ValueError, match=r"LCOV|middle"):
        read_lcov(text.encode())
