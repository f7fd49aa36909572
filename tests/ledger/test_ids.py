import pytest

from orchestrator.ledger.baseline import Baseline
from tests.ledger.builders import CODE, finding, ids, issues_of

REFORMATTED = 'def load(\n  name,\n):\n  return eval(  # why\n    "x + "\n    + name,\n    {},\n    scope,\n  )\n'


@pytest.mark.parametrize(
    "files",
    [{"a.py": "import os\n\n" + CODE}, {"a.py": REFORMATTED}, {"pkg/b.py": CODE}, {"a.py": CODE.replace("\n", "\r\n")}],
    ids=["inserted lines", "reformatted", "renamed", "CRLF"],
)
def test_an_id_survives(scan, files):
    before = scan({"a.py": CODE})
    assert ids(scan(files)) == ids(before)
    after = scan(files, baseline=Baseline(issues=before.issues))
    assert (ids(after), after.issues[0].baseline, after.vanished) == (ids(before), "persisting", ())


def test_an_id_survives_when_the_cited_line_moves_inside_the_statement(scan):
    assert ids(scan({"a.py": REFORMATTED}, needle="x + ")) == ids(scan({"a.py": CODE}))


def test_an_id_survives_reformatting_where_braces_are_blocks(scan):
    tight = "app.get('/', (req, res) => {\n  res.send(eval(req.query.q));\n});\n"
    loose = 'app.get("/", (req, res) => {\n    log(req);\n    res.send(\n      eval(req.query.q),\n    );\n});\n'
    assert ids(scan({"a.js": tight})) == ids(scan({"a.js": loose}))


def test_an_id_survives_without_a_source_tree():
    before = issues_of(finding("Unsafe query in a.py at line 3", line=3))
    after = issues_of(
        finding("Unsafe query in b.py at line 80", file="b.py", line=80), baseline=Baseline(issues=before)
    )
    assert (after[0].id, after[0].baseline) == (before[0].id, "persisting")
    assert issues_of(finding("Unsafe query in b.py at line 80", file="b.py", line=80))[0].id == before[0].id
