"""How values travel. The lines that end in `# found` are exactly the traced flows."""

import textwrap

import pytest

from tests.flow.projects import hits_in, traced_and_marked

PRELUDE = "import os, re, shlex\nfrom flask import abort, request\n"

BODIES = {
    "reassignment": 'x = "date"\nos.system(x)',
    "one branch": 'if flag():\n    x = "date"\nos.system(x)  # found',
    "both branches": 'if flag():\n    x = "a"\nelse:\n    x = "b"\nos.system(x)',
    "formatting": 'os.system("a %s" % x)  # found\nos.system("a %d" % x)\nos.system("{n}".format(n=x))  # found',
    "unused format argument": 'os.system("{0}".format("a", x))',
    "locals": 'os.system("a %(x)s" % locals())  # found',
    "augmented": 'line = "a "\nline += x.strip().lower()\nos.system(line)  # found',
    "dictionary": 'd = {"a": x, "b": "date"}\nos.system(d["b"])\nos.system(d["a"])  # found',
    "item assignment": 'd = {}\nd["a"] = x\nos.system(d.get("a"))  # found',
    "table lookup": 'os.system({"a": "date", "b": "id"}[x])\nos.system({"a": "date"}.get(x))',
    "list": 'parts = ["ls"]\nparts.append(x)\nos.system(" ".join(parts))  # found',
    "unpacking": 'a, b = x, "date"\nos.system(b)\nos.system(a)  # found',
    "comprehension": 'os.system(" ".join(p for p in x.split(",")))  # found\nos.system(" ".join(map(shlex.quote, x)))',
    "walrus": "if y := x:\n    os.system(y)  # found",
    "attribute": "job = make()\njob.line = x\nos.system(job.line)  # found\nos.system(job.other)",
    "closure": "def later():\n    os.system(x)  # found\nreturn later",
    "next round of a loop": 'last = "date"\nfor part in x.split():\n    os.system(last)  # found\n    last = part',
    "handler": "try:\n    y = x\n    work()\nexcept OSError:\n    os.system(y)  # found",
    "callback": "pool.submit(os.system, x)  # found",
    "match": 'match x:\n    case "a" | "b":\n        os.system(x)\n    case other:\n        os.system(other)  # found',
    "sanitiser": "os.system(shlex.quote(x))\nos.system(str(int(x)))",
    "sanitiser of another hazard": "import html\nos.system(html.escape(x))  # found",
    "block list": 'os.system(x.replace(";", ""))  # found',
    "allow list": 'if x not in ("a", "b"):\n    abort(400)\nos.system(x)',
    "allow list with no effect": 'if x not in ("a", "b"):\n    print("odd")\nos.system(x)  # found',
    "allow list with a default": 'if x not in NAMES:\n    x = "a"\nos.system(x)',
    "wrong side of a guard": "if x.isalnum():\n    os.system(x)\nelse:\n    os.system(x)  # found",
    "either test": "if x.isdigit() or flag():\n    os.system(x)  # found",
    "anchored pattern": 'if not re.match(r"^\\w+$", x):\n    return ""\nos.system(x)',
    "open pattern": 'if not re.match(r"\\w+", x):\n    return ""\nos.system(x)  # found',
    "guard tested later": 'ok = re.fullmatch(r"\\w+", x)\nif ok is None:\n    return ""\nos.system(x)',
    "another part": 'path, query = x.split("?")\nif path == "/":\n    os.system(path)\n    os.system(query)  # found',
    "another word": 'words = x.split()\nif words[0] == "ls":\n    os.system(words[1])  # found',
    "built before the guard": 'line = "ls " + x\nif x.isalnum():\n    os.system(line)',
    "another entry": 'd = request.json\nif d["a"] in NAMES:\n    os.system(d["a"])\n    os.system(d["b"])  # found',
}

PROJECTS = {
    "three files": {
        "src/shop/__init__.py": "from .jobs import start",
        "src/shop/shell.py": "import os as system_calls\ndef run(*, line):\n    system_calls.system(line)  # found",
        "src/shop/jobs.py": "from . import shell\ndef start(name):\n    shell.run(line='job ' + name)",
        "web.py": "import shop\nfrom flask import request\ndef page():\n    shop.start(request.args['n'])",
    },
    "each call has its own result": PRELUDE
    + "def same(v):\n    return v\ndef fixed(v):\n    return 'date'\ndef page():\n"
    "    os.system(same(request.args['a']))  # found\n    os.system(same('date'))\n    os.system(fixed(request.data))",
    "a sanitiser of the project's own": PRELUDE
    + "def clean(v):\n    return shlex.quote(v)\ndef page():\n    os.system(clean(request.args['a']))",
    "a returned pair": PRELUDE + "def both():\n    return request.args['a'], 'date'\ndef page():\n    a, b = both()\n"
    "    os.system(a)  # found\n    os.system(b)",
    "constructor and inherited method": {
        "jobs.py": "import os\nclass Base:\n    def run(self):\n        os.system(self.line)  # found\n"
        "        os.system(self.name)\n"
        "class Job(Base):\n    def __init__(self, name, line):\n        self.name, self.line = name, line",
        "web.py": PRELUDE + "from jobs import Job\ndef page():\n    Job('a', request.args['a']).run()",
    },
    "an object from a factory": {
        "store.py": "class Store:\n    def get(self, key):\n        eval(key)  # found\n"
        "def connect():\n    return Store()",
        "web.py": PRELUDE + "import store\ndb = store.connect()\ndef page():\n    db.get(request.args['a'])",
    },
    "modules of one name": {
        "old/lib.py": "def run(v):\n    eval(v)  # found",
        "new/lib.py": "def run(v):\n    eval(v)",
        "old/web.py": PRELUDE + "import lib\ndef page():\n    lib.run(request.data)",
    },
    "dispatch by name": PRELUDE + "class Jobs:\n    def on_run(self, v):\n        eval(v)  # found\n"
    "    def other(self, v):\n        eval(v)\n"
    "    def handle(self, event):\n        getattr(self, 'on_' + event)(request.data)",
    "a module's list": PRELUDE + "QUEUE = []\ndef add():\n    QUEUE.append(request.data)\n"
    "def work():\n    for line in QUEUE:\n        os.system(line)  # found",
    "recursion": PRELUDE
    + "def a(v):\n    return b(v)\ndef b(v):\n    return a(v) if flag() else v\neval(a(request.data))  # found",
    "a shadowed builtin": PRELUDE + "def eval(v):\n    return 1\ndef page():\n    eval(request.data)",
    "a test is no caller": {
        "lib.py": "def run(v):\n    eval(v)",
        "tests/test_lib.py": PRELUDE + "import lib\ndef test_run():\n    lib.run(request.args['a'])",
    },
    "each builder of a query": PRELUDE + "def run(sql):\n    db.execute(sql)\n"
    "def one():\n    run('SELECT a FROM b WHERE c = ' + request.args['c'])  # found\n"
    "def two():\n    run('DELETE FROM b WHERE c = ' + request.args['c'])  # found",
}


@pytest.mark.parametrize("case", BODIES)
def test_within_a_function(case):
    body = textwrap.indent(BODIES[case], "    ")
    traced, marked = traced_and_marked(f'{PRELUDE}def page():\n    x = request.args["x"]\n{body}')
    assert traced == marked


@pytest.mark.parametrize("case", PROJECTS)
def test_across_functions(case):
    traced, marked = traced_and_marked(PROJECTS[case])
    assert traced == marked


def test_the_path_runs_from_the_source_to_the_sink():
    (hit,) = hits_in(PROJECTS["three files"])
    assert [tuple(step) for step in hit.steps] == [
        ("web.py", 4, "comes from request.args (n)"),
        ("web.py", 4, "passed to start() as name"),
        ("src/shop/jobs.py", 3, "passed to run() as line"),
        ("src/shop/shell.py", 3, "reaches os.system"),
    ]


def test_a_sink_that_is_not_a_call_is_described_in_words():
    (hit,) = hits_in("from flask import request\n@app.route('/')\ndef page():\n    return request.args['a']")
    assert hit.steps[-1].what == "reaches the response"


def test_a_bare_dangerous_call_is_less_than_a_flow():
    (hit,) = hits_in("def calculate(text):\n    return eval(text)")
    assert (hit.severity, hit.confidence) == ("NON_BLOCKING", "medium")
    assert hit.steps[0].what == "comes from whoever calls calculate(), as text"


@pytest.mark.parametrize("wrappers", [0, 2])
def test_log_injection_is_a_note(wrappers):
    code = "import logging\nfrom flask import request\ndef log0(v):\n    logging.info(v)\n"
    code += "".join(f"def log{number + 1}(v):\n    log{number}(v)\n" for number in range(wrappers))
    (hit,) = hits_in(f"{code}log{wrappers}(request.args['a'])")
    assert hit.severity == "NOTE"


@pytest.mark.parametrize(
    "line", ["logging.debug(request.args['a'])", "print(settings.SECRET_KEY)", "eval(settings.RULE, {'a': 1})"]
)
def test_what_is_usual_outside_a_route_is_a_note(line):
    (hit,) = hits_in(f"import logging\nfrom flask import request\ndef helper():\n    {line}")
    assert hit.severity == "NOTE"


def test_repeats_in_a_file_are_listed_with_the_first():
    view = "def {}():\n    logging.info(request.args['a'])\n"
    (hit,) = hits_in("import logging\nfrom flask import request\n" + view.format("a") + view.format("b"))
    assert (hit.line, hit.also_at) == (4, [6])


def test_a_method_that_makes_its_own_class_is_judged_by_the_name_of_that():
    code = """
        from flask import request
        class NAME:
            @classmethod
            def of(cls, fields):
                return cls(**fields)
        def view():
            return NAME.of(request.json)
    """
    assert [hit.weakness for hit in hits_in(code.replace("NAME", "Account"))] == ["mass-assignment"]
    assert hits_in(code.replace("NAME", "AccountSchema")) == []


def test_a_function_that_only_has_the_name_of_a_sanitising_method_is_judged_by_its_body():
    traced, marked = traced_and_marked("""
        import os, flask
        def count(text): return text
        def view():
            os.system(count(flask.request.args["a"]))  # found
            os.system("echo %s" % flask.request.args["b"].count("a"))
        """)
    assert traced == marked
