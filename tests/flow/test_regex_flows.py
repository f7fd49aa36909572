"""Patterns in programs: which are reported as slow, and which make a value safe."""

import pytest

from tests.flow.projects import hits_in

HEAD = "import os, re\nfrom flask import Flask, request, abort\napp = Flask(__name__)\n"
SINKS = {
    "shell": 'os.system("ls " + x)',
    "quoted shell": """os.system("ls '" + x + "'")""",
    "query": 'db.execute("SELECT a FROM t WHERE b = " + x)',
    "quoted query": """db.execute("SELECT a FROM t WHERE b = '" + x + "'")""",
    "page": 'return "<p>" + x + "</p>"',
    "attribute": """return '<a title="' + x + '">'""",
    "file": 'open("/srv/" + x)',
    "fetch": "urllib.request.urlopen(x)",
}


def view(*lines, before=""):
    body = "".join(f"    {line}\n" for line in lines)
    return f'{HEAD}import urllib.request\n{before}\n@app.route("/")\ndef page():\n    x = request.args["x"]\n{body}'


def is_reported(files):
    return any(hit.severity != "NOTE" and hit.weakness != "regex-backtracking" for hit in hits_in(files))


def slow(files):
    return [hit for hit in hits_in(files) if hit.weakness == "regex-backtracking"]


@pytest.mark.parametrize(
    ("check", "sink", "is_safe"),
    [
        (r'if not re.fullmatch(r"[\w.-]+", x): abort(400)', "shell", True),
        (r'if not re.match(r"\w+$", x): abort(400)', "shell", True),
        (r'if not re.match(r"\w+", x): abort(400)', "shell", False),
        (r'if not re.search(r"\w+$", x): abort(400)', "shell", False),
        (r'if not re.match(r"^a|\w+$", x): abort(400)', "shell", False),
        (r'if not re.match(r"^\w+$", x, re.I | re.M): abort(400)', "shell", False),
        (r'if not re.match(r"^\w+$", x, flags=re.I | re.A): abort(400)', "shell", True),
        (r'if not re.match(r"^\w+$", x, chosen): abort(400)', "shell", False),
        (r'if not re.fullmatch(r"[A-z]+", x): abort(400)', "shell", False),
        (r'if not re.fullmatch(r"[\w ]+", x): abort(400)', "query", False),
        (r'if not re.fullmatch(r"[\w ]+", x): abort(400)', "quoted query", True),
        (r'if not re.fullmatch(r"[\w./]+", x): abort(400)', "file", False),
        (r'if not re.fullmatch(r"\w+(/\w+)*\.txt", x): abort(400)', "file", True),
        (r'if not re.fullmatch(r"\w+" + more, x): abort(400)', "shell", False),
        (r'if re.fullmatch(r"\w+", x): abort(400)', "shell", False),
        (r'if not re.match(r"https://(\w+\.)?example\.com/", x): abort(400)', "fetch", True),
        (r'if not re.match(r"https://example\.com", x): abort(400)', "fetch", False),
        (r'if not re.match(r"https://.*\.example\.com/", x): abort(400)', "fetch", False),
        (r'if re.search(r"[^\w]", x): abort(400)', "shell", True),
        (r'if re.match(r"[^\w]", x): abort(400)', "shell", False),
        (r'if re.search(r"[;&|]", x): abort(400)', "shell", False),
        (r'if re.search(r"<script", x): abort(400)', "page", False),
        ('if "\'" in x: abort(400)', "quoted query", True),
        ('if "\'" in x: abort(400)', "query", False),
        ('if ".." in x: abort(400)', "file", True),
        ('if x.find("<") != -1: abort(400)', "page", True),
        (r'x = re.sub(r"[^\w.-]", "_", x)', "shell", True),
        (r'x = re.sub(r"[^\w.-]", "_", x, count=1)', "shell", False),
        (r'x = re.sub(r"[^\w.-]", "_", x, re.I)', "shell", False),
        (r'x = re.sub(r"(\W)", r"\1", x)', "shell", False),
        (r'x = re.sub(r"<[^>]*>", "", x)', "page", False),
        ('x = x.replace("&", "&amp;").replace("<", "&lt;").replace("\\n", "<br>")', "page", True),
        ('x = x.replace("<", "&lt;").replace("&lt;", "<")', "page", False),
        ('x = x.replace("<", "&lt;", 1)', "page", False),
        ('x = x.replace("<", "&lt;").replace(">", "&gt;")', "attribute", False),
        ('if "<" in x: abort(400)', "attribute", False),
        ("""x = x.replace("<", "&lt;").replace('"', "&quot;")""", "attribute", True),
        ('x = x.replace("../", "")', "file", False),
        ('x = x.replace("/", "_")', "file", True),
        ("""x = x.replace("'", "''")""", "quoted query", True),
        ("""x = x.replace("'", "''")""", "query", False),
        (r"""x = x.replace("'", "\\'")""", "quoted query", False),
        (r"""x = x.replace("\\", "\\\\").replace("'", "\\'")""", "quoted query", True),
        (r"""x = x.replace("'", "\\'").replace("\\", "\\\\")""", "quoted query", False),
        (r"""x = re.sub(r"(['\\])", r"\\\1", x)""", "quoted query", True),
        (r"""x = x.replace("\\", "\\\\").replace("'", "\\'")""", "quoted shell", False),
        (r"""x = x.replace("'", "'\\''")""", "quoted shell", True),
        (r'x = re.search(r"id-(\d+)", x).group(1)', "shell", True),
        (r'x = re.search(r"id-(.+)", x).group(1)', "shell", False),
    ],
)
def test_a_pattern_clears_only_what_it_proves(check, sink, is_safe):
    assert is_reported(view(check, SINKS[sink])) != is_safe


@pytest.mark.parametrize(
    ("other", "check"),
    [
        ("RULE = re.compile({!r})", "if not rules.RULE.fullmatch(x): abort(400)"),
        ("RULE = {!r}", "if not re.fullmatch(rules.RULE, x): abort(400)"),
        ("RULE = {!r}", "if not re.compile(rules.RULE, re.I).fullmatch(x): abort(400)"),
        ("class Rules:\n    name = re.compile({!r})", "if rules.Rules.name.fullmatch(x) is None: abort(400)"),
        ("RULE = re.compile({!r})\ndef ok(text):\n    return RULE.fullmatch(text)", "if not rules.ok(x): abort(400)"),
        (
            (
                "class Rule:\n    def __init__(self):\n        self.form = re.compile({!r})\n"
                "    def ok(self, text):\n        return self.form.fullmatch(text)"
            ),
            "if not rules.Rule().ok(x): abort(400)",
        ),
    ],
)
def test_a_pattern_is_followed_into_other_files(other, check):
    def project(pattern):
        return {
            "app.py": view(check, SINKS["shell"], before="import rules"),
            "rules.py": "import re\n" + other.format(pattern),
        }

    assert not is_reported(project(r"\w+"))
    assert is_reported(project(r"[\w;]+"))
    [hit] = slow(project(r"(\w+-?)+"))
    assert hit.severity == "BLOCKER"
    assert hit.steps[-1].file == "rules.py"
    assert "exponential time on 'a' + 'a' * n + '!'" in hit.steps[-1].what


def test_a_replacement_by_another_file_s_pattern_counts():
    app = view('x = rules.BAD.sub("", x)', SINKS["shell"], before="import rules")
    assert not is_reported({"app.py": app, "rules.py": 'import re\nBAD = re.compile(r"\\W")'})
    assert is_reported({"app.py": app, "rules.py": 'import re\nBAD = re.compile(r";")'})


def test_a_choice_of_patterns_proves_what_both_do():
    lines = ['rule = re.compile(r"[a-z0-9]+") if strict else re.compile(".*")', "if not rule.fullmatch(x): abort(400)"]
    assert is_reported(view(*lines, SINKS["shell"]))


@pytest.mark.parametrize(
    ("lines", "severity"),
    [
        ([r're.match(r"(a+)+$", x)'], "BLOCKER"),
        ([r're.match(r"(a+)+", x)'], None),
        ([r're.match(r"(a+)+$", "aaa")'], None),
        ([r're.match(r"(a+)+$", other)'], "NON_BLOCKING"),
        ([r're.match(r"(a+ )+ $", x, re.X)'], "BLOCKER"),
        ([r'for rule in [re.compile("a much longer one"), re.compile("(a+)+$")]: rule.match(x)'], "BLOCKER"),
        (['for rule in ["a", "(a+)+$"]: re.match(rule, x)'], "BLOCKER"),
        (['is_name = re.compile("(a+)+$").match', "is_name(x)"], "BLOCKER"),
        ([r're.search(r"\s+$", x)'], "NON_BLOCKING"),
        ([r're.match(r"\s+$", x)'], None),
        ([r're.search(r"\s+$", other)'], "NOTE"),
        (["if len(x) > 200: abort(400)", r're.search(r"\s+$", x)'], None),
        (["if len(x) < 200: abort(400)", r're.search(r"\s+$", x)'], "NON_BLOCKING"),
        (["if len(x) > 200: abort(400)", r're.match(r"(a+)+$", x)'], "BLOCKER"),
    ],
)
def test_a_slow_match_ranks_by_its_growth_and_its_input(lines, severity):
    assert [hit.severity for hit in slow(view(*lines))] == [severity] * bool(severity)


def test_a_library_s_parameter_does_not_block_and_a_pattern_is_reported_once():
    code = 'import re\nRULE = re.compile("(a+)+$")\ndef one(x):\n    RULE.match(x)\ndef two(x):\n    RULE.search(x)'
    [hit] = slow(code)
    assert (hit.severity, hit.line, hit.steps[-1].line) == ("NON_BLOCKING", 4, 2)


def test_a_pattern_with_no_known_use_is_reported_where_it_is_written():
    [hit] = slow('import re\n\nregister(re.compile("(a+)+$"))')
    assert (hit.severity, hit.line) == ("NON_BLOCKING", 3)


@pytest.mark.parametrize(
    ("escape", "is_safe"),
    [
        ('x.replace(/[<>&"]/g, (c) => ENTITIES[c])', True),
        ('x.replaceAll("<", "&lt;")', True),
        ('x.replace(/</, "&lt;")', False),
        ('x.replace("<", "&lt;")', False),
        ('x.replace(/</g, "[$&]")', False),
        ('x.replace(/<script>/gi, "")', False),
    ],
)
def test_javascript_replaces_every_match_only_when_asked(escape, is_safe):
    code = f'app.get("/", (req, res) => {{ const x = req.query.x; res.send("<p>" + {escape} + "</p>") }})'
    assert any(hit.severity != "NOTE" for hit in hits_in(code, "javascript")) != is_safe


@pytest.mark.parametrize(("pattern", "severity"), [(r"^\d*\.?\d+$", "NON_BLOCKING"), (r"\s+$", "NOTE")])
def test_in_a_library_a_pattern_that_is_quadratic_in_itself_needs_no_source(pattern, severity):
    manifest = '{"name": "a", "version": "1.0.0", "main": "index.js"}'
    hits = hits_in({"package.json": manifest, "index.js": f"/{pattern}/.test(read())"}, "javascript")
    assert [hit.severity for hit in hits] == [severity]


@pytest.mark.parametrize(("pattern", "severity"), [(r"\d+$", "NOTE"), (r"(\d+)+$", "BLOCKER")])
def test_in_a_web_application_only_a_pattern_that_is_worse_than_quadratic_matters(pattern, severity):
    view = f"""
        import re
        from flask import Flask, request
        app = Flask(__name__)
        @app.route("/")
        def view():
            re.search(r"{pattern}", request.args["n"])
    """
    assert [hit.severity for hit in hits_in({"shop/views.py": view})] == [severity]


@pytest.mark.parametrize("harmless_caller", ["", "def count(number):\n    return _parse(int(number))\n"])
def test_a_harmless_caller_does_not_clear_a_match_that_a_distant_one_reaches_too(harmless_caller):
    hops = "".join(f"def _hop{number}(text):\n    return _hop{number + 1}(text)\n" for number in range(4))
    code = (
        f"import re\ndef read(text):\n    return _hop0(text)\n{hops}def _hop4(text):\n    return _parse(text)\n"
        f"def _parse(text):\n    return re.match(r'(a+)+$', text)\n{harmless_caller}"
    )

    assert [(hit.line, hit.untraced) for hit in slow(code)] == [(15, True)]
