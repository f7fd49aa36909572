import ast
import json

import pytest

from workers.contract.languages import language_of
from workers.formats.notebook import NotebookError, language_and_lines, python_source
from workers.patterns.foreign import is_third_party


@pytest.mark.parametrize(
    ("path", "text", "language"),
    [
        ("lib/A.PHP", "", "php"),
        ("a.h", "", "c"),
        ("a.hpp", "", "cpp"),
        ("a.mts", "", "typescript"),
        ("Views/Home.cshtml", "", "razor"),
        ("Rakefile", "", "ruby"),
        ("shop.cgi", "#!/usr/bin/perl -w\r\n", "perl"),
        ("run", "#! /usr/bin/env -S python3.12 -u\n", "python"),
        ("db.inc", "<?php\n", "php"),
        ("de.ts", '<?xml version="1.0"?>', None),
        ("run.py.j2", "#!/usr/bin/python\n", None),
        ("debian/rules", "#!/usr/bin/make -f\n", None),
        ("build.gradle", "", None),
        ("v1.py/LICENSE", "", None),
    ],
)
def test_the_language_of_a_file(path, text, language):
    assert language_of(path, text) == language


def test_a_vendor_folder_is_foreign_unless_it_is_a_subject_of_the_application():
    foreign = ["vendor/a/routes/b.php", "static/vendor/a.js", "api/vendor/golang.org/x/a.go", "views/node_modules/a.js"]
    own = ["vendors/a.js", "src/controllers/vendor/a.js", "integrations/third-party/pay.js"]
    assert list(filter(is_third_party, foreign + own)) == foreign


def notebook(*sources, **metadata):
    cells = [{"cell_type": "markdown", "source": ['Prose, with a \\ and a "\n']}]
    outputs = [{"text": ["not(code\n"], "source": ["nor(this"]}]
    cells += [{"outputs": outputs, "source": source, "cell_type": "code"} for source in sources]
    return json.dumps({"cells": cells, "metadata": metadata}, indent=1)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_notebooks_code_keeps_its_lines_and_loses_its_magics(line_end):
    text = notebook(
        ["%matplotlib inline\n", "!pip install a \\\n", "  b c\n", "if first(1\n", "   != 2):\n", "  out = !ls\n"],
        ["%%bash\n", "rm -r $HOME/x(\n"],
        [],
        ["pip install a==1.0.2\n"],
        ["%%time\n", "%time second()\n", "os.path?"],
        ["thi", "rd('\ud800')"],
    )
    calls = [
        node for node in ast.walk(ast.parse(python_source(text.replace("\n", line_end)))) if type(node) is ast.Call
    ]
    assert sorted(call.func.id for call in calls) == ["first", "second", "third"]
    assert all(call.func.id[:3] in text.split("\n")[call.lineno - 1] for call in calls)


def test_a_notebook_on_one_line_loses_no_code():
    text = json.dumps(json.loads(notebook("a()\nb()", ["c()"])))
    assert python_source(text) == "a()\nb()\nc()\n"


def test_a_notebook_has_its_kernels_language_and_the_lines_of_its_code():
    assert language_and_lines(notebook(["x <- 1\n", "y <- 2"], kernelspec={"language": "R"})) == ("r", 2)


@pytest.mark.parametrize("text", ["", "[]", '{"cells": 1}', '{"cells": [{"cell_type": "code"}]}', "[" * 100_000])
def test_what_is_no_notebook_is_refused(text):
    with pytest.raises(NotebookError):
        python_source(text)
