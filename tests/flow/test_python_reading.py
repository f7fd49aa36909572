"""Odd source files, and the two stages as they run in the sandbox."""

import pytest
import trio

from tests.checks.scanning import target_of
from tests.flow.projects import hits_in
from workers.contract.finding import Severity
from workers.contract.pool import open_pool
from workers.flow.ir import UnparsableError
from workers.flow.languages.python.parsing import parse
from workers.scanners.flows import Flows, FlowSummaries
from workers.scanners.jobs import scanner_jobs

FLOW = "eval(input())\n"


def lines_reported(data):
    return [hit.line for hit in hits_in(data)]


@pytest.mark.parametrize(
    "before",
    [
        'print "a", b\nprint >>out, "c"\n',
        "try:\n    a()\nexcept (A, B), error:\n    raise C, 'why'\n",
        "mode = 0755 + 10L\nif a <> b: print `a`\n",
        "if a:\n\tb()\n        c()\n",
        "type Pair[T] = tuple[T, T]\ndef first[T: (int, str)](pair: Pair[T]) -> T: ...\n",
        'text = f"{row["name"]} and {", ".join(rest)}"\n',
        "try:\n    a()\nexcept A, B:\n    b = t'{a}'\n",
        "try:\n    a()\nexcept* A, B, C:\n    pass\n",
        "def f(a, (b, c), async=1):\n    return map(lambda (k, v): ur'x', a.async)\nprint\nprint 1,\n",
        'a = f"sum {add(\n    b,  # why\n    c\n)!r:>{width}} in all" "!"\n',
        'a = f"""\n{{top}}\n{"\\n".join(rows)}\n"""\nb = f""\n',
        "a = f'{f'{f'{b=}'}'}'\nc = rt'\\d{a}' Tr'{b}'\n",
        "class Shelf[\n    Item: Base,\n    Key = int,\n    *Rest = *tuple[int],\n](Base):\n    pass\n",
        "async def first[T = int, *Ts, **P](\n    a: list[T],\n) -> T:\n    type(a).b = 1\n",
        "type Table[K = str] = dict[\n    K, int\n]\n",
        "type A = int\nmatch a:\n    case [1, *b] | {'c': b} if f'{b['d']}':\n        pass\n",
    ],
)
def test_older_and_newer_syntax_is_read(before):
    assert not parse((before + FLOW).encode()).skipped
    assert lines_reported((before + FLOW).encode()) == [before.count("\n") + 1]


@pytest.mark.parametrize("line", ["x = [x, x]", "x['a'] = x['b'] = [x]", "x = x + x", "x = f'{x}{x}'", "x = x.a(x)()"])
def test_a_value_that_doubles_on_every_line_stays_small(line):
    code = "x = {'a': input()}\n" + f"{line}\n" * 60 + "y = x.id\neval(x)\n"
    assert lines_reported(code.encode()) == [63]


def test_a_value_flows_through_a_newer_formatted_string():
    assert lines_reported(b'a = {"k": input()}\nb = f"1 + {\n a["k"]\n}"\neval(b)\neval(f"{a["k"]:d}")\n') == [5]


@pytest.mark.parametrize("unknown", ["eager import json", "a = b ?? c", "for a in b where c:\n    d()", "del f(\n)"])
def test_unknown_syntax_costs_only_its_statement(unknown):
    code = f"import os\nimport sys\n{unknown}\n{FLOW}"
    assert parse(code.encode()).skipped[0] == 3
    assert lines_reported(code.encode()) == [code.count("\n")]


def test_the_exec_statement_is_a_sink():
    assert lines_reported(b"exec raw_input() in scope\n") == [1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, line_end):
    assert lines_reported(f"name = 'café'\n\f\n{FLOW}".replace("\n", line_end).encode(encoding)) == [3]


@pytest.mark.parametrize(("declared", "name"), [("latin-1", "café"), ("koi8-r", "вход"), ("shift_jis", "表")])
def test_a_name_in_a_declared_encoding_survives_the_copy(tmp_path, declared, name):
    (tmp_path / "a.py").write_bytes(f"# coding: {declared}\ndef {name}():\n    {FLOW}".encode(declared))
    copy = target_of(tmp_path).read("a.py").encode()
    assert lines_reported(copy) == [3]
    assert not parse(copy).skipped


def test_a_declared_encoding_is_used():
    assert lines_reported(f"# coding: shift_jis\nname = '表'\n{FLOW}".encode("shift_jis")) == [3]


@pytest.mark.parametrize("data", [b"def (", b"a = 1\0", b"a = " + b"(" * 500, b"a" + b".b" * 100_000], ids=range(4))
def test_what_cannot_be_parsed_says_so(data):
    with pytest.raises(UnparsableError):
        hits_in(data)


async def both_stages(root, state):
    target = target_of(root)
    async with open_pool(stages=state / "stages", tool_cache=state) as pool:
        (first,) = scanner_jobs(FlowSummaries(), target, step="first", tool_cache=state)
        summaries = await pool.execute(first, job_folder=state / "first", timeout=120)
        inputs = [state / "first" / name for name in summaries.artifacts]
        (second,) = scanner_jobs(Flows(), target, step="second", tool_cache=state, inputs=inputs)
        kept = b"".join(path.read_bytes() for path in inputs)
        return summaries, kept, await pool.execute(second, job_folder=state / "second", timeout=120)


def test_the_scanners_report_flows_and_what_they_could_not_read(tmp_path):
    root, secret = tmp_path / "target", "hunter" + "2-and-more"
    files = {
        "web.py": "from flask import request\nimport jobs\ndef page():\n    jobs.run(request.args['a'])\n",
        "jobs.py": "import os\ndef run(line):\n    os.system(line)\n",
        "odd name.py": f"SECRET_KEY = '{secret}'\n",
        "examples/demo.py": FLOW,
        "broken.py": "def (",
        "json.py": "raise SystemExit('the target was imported')\n",
    }
    for name, code in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(code)

    summaries, kept, flows = trio.run(both_stages, root, tmp_path / "state")

    assert [(gap.file, gap.reason) for gap in summaries.omitted] == [("broken.py", "unparsable")]
    assert [(finding.file, finding.cwe, finding.severity) for finding in flows.findings] == [
        ("examples/demo.py", "CWE-94", Severity.NOTE),
        ("jobs.py", "CWE-78", Severity.BLOCKER),
        ("odd name.py", "CWE-798", Severity.NON_BLOCKING),
    ]
    assert "web.py:4: comes from request.args (a)" in flows.findings[1].evidence
    assert secret not in repr(flows) + kept.decode()
