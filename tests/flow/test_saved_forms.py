"""Source files and templates give the same findings however a system saves or names them."""

import pytest

from tests.flow.programs import program
from tests.flow.projects import hits_in
from workers.flow.languages import FRONT_ENDS


def places(files, language):
    return [(hit.rule, hit.severity, hit.line) for hit in hits_in(files, language)]


@pytest.mark.parametrize("language", FRONT_ENDS)
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_any_line_end_counts_as_one(language, end):
    _, files = program(language, 0)
    saved = {path: code.replace("\n", end).encode() for path, code in files.items()}
    assert places(saved, language) == places(files, language) != []


@pytest.mark.parametrize(
    ("language", "path", "code"),
    [
        ("javascript", "page.html", "<script>document.write(location.hash)</script>"),
        ("java", "resources/templates/page.html", '<p th:utext="${param.a}"></p>'),
        ("ruby", "app/views/books/show.html.erb", "<p><%= raw params[:a] %></p>"),
        ("ruby", "app/views/books/show.html.slim", "p == params[:a]"),
        ("php", "resources/views/page.blade.php", "<p>{!! request('a') !!}</p>"),
    ],
)
def test_a_template_is_read_with_its_extension_in_capitals(language, path, code):
    stem, _, extension = path.rpartition(".")
    assert places({f"{stem}.{extension.upper()}": code}, language) == places({path: code}, language) != []


def test_a_java_file_that_ends_inside_an_enumeration_is_read_as_far_as_it_goes():
    sound = "class App {\nvoid run(@RequestParam String in) {\nnew java.io.FileInputStream(in);\n}\n}\n" + "// a\n" * 9
    cut = 'enum State {\nOPEN("a"),\nPAID("b");\nint a;\nvoid f() { return\n`'
    assert places(sound + cut, "java") == places(sound, "java") != []
