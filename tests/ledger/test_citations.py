import pytest

from tests.ledger.builders import finding, issues_of
from tests.support.repos import write_files
from workers.citations.allow_comments import allow_comment_lines
from workers.citations.checking import ground
from workers.contract.records import to_json

CODE = "import os\n\n\ndef run(name):\n    os.system(\n        'ls ' + name\n    )\n    return name\n"
SECRET = "tangerine" + "sky"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "outside.py").write_text("private = 1\n")
    root = write_files(tmp_path / "root", {"a.py": CODE})
    (root / "link.py").symlink_to(tmp_path / "outside.py")
    return root


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({"line": 6, "quote": 'os.system("ls " + name)'}, 6),
        ({"line": 3, "quote": "os.system("}, 5),
        ({"line": 300, "quote": "return name"}, 8),
        ({"quote": "def run(name): ... return name"}, 4),
        ({"line": 7, "quote": "```python\n8:    return name\n```"}, 8),
        ({"line": 8, "quote": "name"}, 8),
    ],
)
def test_a_true_citation_stands_at_its_quote(root, fields, line):
    (checked,) = ground([finding(**fields)], root, verify=True)
    assert (checked.line, checked.doubt) == (line, None)
    assert checked.excerpt.split("\n")[line - checked.excerpt_line] == CODE.split("\n")[line - 1]


@pytest.mark.parametrize(
    ("fields", "doubt"),
    [
        ({"file": "gone.py"}, "does not exist"),
        ({"line": 9}, "only 8 lines"),
        ({"line": 5, "quote": "eval(name)"}, "quote is not in"),
        ({"file": "../outside.py", "line": 1}, "outside the target"),
        ({"file": "link.py", "line": 1}, "outside the target"),
    ],
)
def test_a_false_citation_is_doubted_and_kept(root, fields, doubt):
    (checked,) = ground([finding(**fields)], root, verify=True)
    assert doubt in checked.doubt
    assert "private" not in to_json(checked)
    assert ground([finding(**fields)], root, verify=False)[0].doubt is None


@pytest.mark.parametrize("line", ['connect("db", "{}")', "DB={}", "<pw>{}</pw>", "door: {}"])
def test_a_secret_leaves_no_trace_not_even_in_a_hash(tmp_path, line):
    def grounded(secret):
        write_files(tmp_path, {"a.py": f"start()\n{line.format(secret)}\nstop()\n"})
        about = finding(f"Login {secret} is in the code", line=2, cwe=798, quote=line.format(secret), seen=[secret])
        beside = finding("Never started", line=1, fix=f"Move {secret} away")
        return to_json(ground([about, beside], tmp_path, verify=True))

    assert SECRET not in grounded(SECRET)
    assert grounded(SECRET) == grounded("another" + "word")


def test_a_secret_found_by_one_job_leaves_the_excerpts_of_another(tmp_path):
    write_files(tmp_path, {"a.py": f'start()\nconnect("{SECRET}")\n'})
    jobs = [ground([f], tmp_path, verify=False)[0] for f in (finding(line=1), finding("Key", line=2, cwe=798))]
    assert SECRET not in to_json(issues_of(*jobs))


def test_long_lines_are_clipped(tmp_path):
    write_files(tmp_path, {"a.py": "x = 1; " * 100_000})
    assert len(ground([finding(line=1)], tmp_path, verify=False)[0].excerpt) == 201


@pytest.mark.parametrize(
    "line",
    [
        "x = 1 ! orchestrate: allow",
        "{{x}} {{! orchestrate: allow }}",
        "del x & REM orchestrate: allow",
        "<p>it's</p> <!-- orchestrate: allow, it's fine -->",
    ],
)
def test_an_allow_comment_is_found_after_code_and_prose(line):
    assert allow_comment_lines(line) == (1,)


@pytest.mark.parametrize(
    ("file", "template"),
    [
        ("a.py", 'KEY = """-----BEGIN PRIVATE' + ' KEY-----\nabcd\nefgh\n{}\n-----END PRIVATE KEY-----"""\nflagged'),
        ("pod.yaml", "- name: DB_PASSWORD\n  value: {}\n- name: DEBUG\nflagged"),
        ("app.ini", "[db]\npassword = {}\nflagged"),
        (".env.local", "MYSQL_PWD=a;{}\nflagged"),
    ],
)
def test_an_excerpt_hides_a_secret_that_only_its_file_gives_away(tmp_path, file, template):
    text = template.format(SECRET)
    (found,) = ground(
        [finding(file=file, line=text.count("\n") + 1)], write_files(tmp_path, {file: text}), verify=False
    )
    assert SECRET not in to_json(found)
    assert found.excerpt.split("\n")[found.line - found.excerpt_line] == "flagged"


def test_allow_comments_are_counted_in_the_lines_of_an_editor():
    text = "a\x0cb\r\n# orchestrate: allow\nprint('orchestrate: allow')\nx  ; phases-oss: allow\n"
    assert allow_comment_lines(text) == (2, 4)
