"""Bytes become the text that was saved, however odd that text looks."""

import pytest

from sandbox.base.text import decode

WESTERN = [
    "x = 1",
    "# Thée \n",
    "ÀÉÎ = 1\n",
    "s = '“5 €”'\r\n",
    'print("\x1b[31mred and loud")',
    "# one stray \0 byte\n",
]
OTHER = ["# coding: cp1252\né", "print('all done ✓ 🎉')", "a = '日本語'\n", "# привет\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be", "cp1252"])
def test_text_comes_back_as_it_was_saved(encoding):
    # Odd and even lengths, since only an even number of bytes could be taken for UTF-16.
    texts = [text + end for text in WESTERN + (OTHER if encoding != "cp1252" else []) for end in ("", "\n")]
    assert [decode(text.encode(encoding)) for text in texts] == texts


def test_a_byte_that_no_encoding_of_ours_knows_hides_nothing_around_it():
    assert decode(b"# \x81\neval(x)\n").endswith("\neval(x)\n")


def test_an_accent_at_the_end_of_a_long_file_is_read():
    text = "x = 1\n" * 100_000 + "# é €"
    assert decode(text.encode("cp1252")) == decode(text.encode()) == text


def test_a_marked_file_with_one_bad_byte_keeps_its_encoding():
    assert decode("KEY=1\n".encode("utf-16") + b"\n").startswith("KEY=1\n")
    assert decode("é = 1\n".encode("utf-8-sig") + b"# caf\xe9").startswith("é = 1\n")


@pytest.mark.parametrize("opening", ["", "# coding: utf-16\n", '<meta charset="utf-16le">', "GIF89a", "#\0", "+/v8"])
def test_no_opening_makes_plain_source_read_as_something_else(opening):
    for text in (f"{opening}eval(x)", f"{opening}eval(x)\n"):
        assert decode(text.encode()) == text
