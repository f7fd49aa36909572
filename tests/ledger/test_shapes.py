import pytest

from orchestrator.ledger.baseline import Baseline
from orchestrator.ledger.suppressions import Suppression
from workers.citations.shapes import shape_at

# Each ends in the statement, which uses ONE; TWO is another variable that it could use.
FUNCTIONS = {
    "a.py": 'def f(TWO):\n    ONE = get("name")\n    with open(TWO) as file:\n        out = run(f"name = {ONE}", file)',
    "b.py": "def f(\n    self,\n    ONE: str,\n):\n    for TWO in ONE:\n        eval(ONE)",
    "a.js": 'app.get("/", async (TWO, res) => {\n  const { x, ONE } = TWO.query;\n  db.query(`select ${ONE} from t`);',
    "A.java": 'class A {\n  String f(@Param("x") String TWO) throws E {\n    String ONE = "a" + TWO;\n    run(ONE);',
    "a.go": 'func (s *S) H(w Writer, TWO *Request) {\n\tONE := TWO.Get("x")\n\trows, err := db.Query("a b" + ONE)',
    "a.php": '<?php\n$TWO = $_GET["x"];\nforeach ($TWO as $key => $ONE) {\n  query("select * from $ONE");',
    "a.rb": 'def f(TWO)\n  TWO.each do |ONE|\n    system("ls #{ONE}")',
}


@pytest.mark.parametrize("file", FUNCTIONS)
def test_a_shape_survives_renaming_a_variable_but_not_using_another(file):
    def shape(code):
        return shape_at(code.split("\n"), code.count("\n") + 1, python=file.endswith(".py"))

    above, _, statement = (code := FUNCTIONS[file]).rpartition("\n")
    assert shape(code) == shape(code.replace("ONE", "name").replace("TWO", "other").replace("const", "let"))
    assert shape(code) != shape(f"{above}\n{statement.replace('ONE', 'TWO')}")


BEFORE = "function load(text) {\n  var scope = {};\n  var out = eval(prefix + text + suffix, scope);\n}\n"


@pytest.mark.parametrize(
    ("after", "mark"),
    [
        (BEFORE.replace("var", "const"), "persisting"),
        (BEFORE.replace("load", "read").replace("text", "code"), "persisting"),
        (BEFORE.replace("+ text", "+ trimmed(text)"), "persisting"),
        (BEFORE.replace("prefix + text + suffix", "location.hash"), "new"),
    ],
)
def test_a_refactored_statement_persists_and_a_replaced_one_is_new(scan, after, mark):
    ledger = scan({"a.js": after}, baseline=Baseline(issues=scan({"a.js": BEFORE}).issues))
    assert ([issue.baseline for issue in ledger.issues], len(ledger.vanished)) == ([mark], mark == "new")


def test_a_newer_version_is_the_same_fault_and_another_action_is_not(scan):
    def steps(*actions):
        return {"ci.yml": "steps:\n" + "".join(f"  - uses: actions/{action}\n" for action in actions)}

    before = Baseline(issues=scan(steps("checkout@v3", "cache@v2"), needle="uses").issues)
    after = scan(steps("checkout@v6.0.2", "stale@v2"), needle="uses", baseline=before)
    assert [issue.baseline for issue in after.issues] == ["persisting", "new"]


def test_an_edited_statement_inherits_no_suppression(scan):
    [old] = scan({"a.js": BEFORE}).issues
    suppressions = [Suppression(id=old.id, reason="the text is ours")]
    before = Baseline(issues=scan({"a.js": BEFORE}, suppressions=suppressions).issues)
    edited = {"a.js": BEFORE.replace("+ text", "+ text + location.hash")}
    [issue] = scan(edited, suppressions=suppressions, baseline=before).issues
    assert (issue.state, issue.baseline) == ("open", "new")
