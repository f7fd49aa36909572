import pytest

from tests.checks.scanning import scan
from tests.support.programs import require
from tests.support.repos import write_files
from workers.patterns.packs import GRAMMARS, pack_for
from workers.scanners.astgrep import AstGrep

SUFFIXES = (".js", ".jsx", ".ts", ".tsx", ".py", ".yml")
FLAWED = "app.get('/', (req, res) => {\n  connect({ rejectUnauthorized: false });\n});\n"


@pytest.fixture(autouse=True)
def _program():
    require("ast-grep")


def places(outcome):
    return sorted((finding.file, finding.line, finding.claim_class) for finding in outcome.findings)


def omissions(outcome):
    return {omission.file: omission.reason for omission in outcome.omitted}


def test_every_rule_reports_its_bad_examples_and_none_of_its_good_ones(tmp_path):
    examples = {}
    for suffix in SUFFIXES:
        for rule in pack_for(GRAMMARS[suffix]).rules:
            assert rule.must_match, rule.id
            assert rule.must_not_match, rule.id
            for code in (*rule.must_match, *rule.must_not_match):
                examples[f"{len(examples)}{suffix}"] = (rule.id, code, code in rule.must_match)

    outcome = scan(AstGrep(), write_files(tmp_path, {name: f"{code}\n" for name, (_, code, _) in examples.items()}))

    reported = {(finding.file, finding.claim_class) for finding in outcome.findings}
    assert (outcome.status, outcome.detail, outcome.omitted) == ("completed", "", ())
    assert [(name, *case) for name, case in examples.items() if ((name, case[0]) in reported) != case[2]] == []


def test_scripts_in_pages_and_jsx_are_searched_on_their_own_lines(tmp_path):
    files = {
        "page.html": "<h1>{{ title }}</h1>\n<!-- <script>debugger</script> -->\n<script>\n"
        "const size = {{ size }};\n{% if open %}\ndebugger;\n{% endif %}\n</script>\n"
        '<script type="text/template"><b>not code</b></script>\n',
        "View.vue": '<template><p/></template>\n<script lang="ts">\nlet a: string; debugger;\n</script>\n',
        "View.js": "const View = () => {\n  debugger; return <p /> };\n",
        "cast.ts": "const a = <string>b; debugger;\n",
    }
    outcome = scan(AstGrep(), write_files(tmp_path, files))

    assert outcome.omitted == ()
    lines = {"View.js": 2, "View.vue": 3, "cast.ts": 1, "page.html": 6}
    assert places(outcome) == [(name, line, "js-debugger") for name, line in lines.items()]


def test_the_target_cannot_hide_a_file_by_settings_comments_name_or_encoding(tmp_path):
    flawed = {
        "plain.js": FLAWED,
        ".hidden/a.js": FLAWED,
        "comment.js": FLAWED.replace("{\n", "{ // ast-grep-ignore\n").replace(");\n}", "); // ast-grep-ignore\n}"),
        "-odd 'name'\n.JS": FLAWED,
        "wide.js": FLAWED.encode("utf-16"),
        "windows.js": FLAWED.replace("{\n", "{ // café\n").replace("\n", "\r\n").encode("cp1252"),
        "mac.js": FLAWED.replace("\n", "\r"),
    }
    settings = {".gitignore": "*\n", ".ignore": "*\n", "sgconfig.yml": "languageGlobs:\n  css: ['*.js', '*.tsx']\n"}
    outcome = scan(AstGrep(), write_files(tmp_path, flawed | settings))

    assert places(outcome) == [(name, 2, "js-tls-unverified") for name in sorted(flawed)]


def test_a_file_that_does_not_parse_is_omitted_yet_searched(tmp_path):
    files = {
        "skipped.js": FLAWED + "function ( { ]\n",
        "missing.ts": "function f() { g(1; }\n",
        "huge.ts": "let a = 1;\n" * 200_000,
        "fine.js": "",
    }
    outcome = scan(AstGrep(), write_files(tmp_path, files))

    assert omissions(outcome) == {
        "skipped.js": "unparsable",
        "missing.ts": "unparsable",
        "huge.ts": "too_large",
    }
    assert outcome.examined == ("fine.js",)
    assert places(outcome) == [("skipped.js", 2, "js-tls-unverified")]


def test_other_peoples_code_is_listed_and_not_searched(tmp_path):
    foreign = {
        "vendor/a.js": FLAWED,
        "lib.min.js": FLAWED,
        "packed.js": FLAWED.replace("\n", "") * 100,
        "wrapped.js": (FLAWED.replace("\n", "") * 8 + "\n") * 20,
        "static/widget.js": "/* Widget v1.2.3, MIT licence */\n" + FLAWED,
    }
    outcome = scan(AstGrep(), write_files(tmp_path, foreign | {"static/own.js": "/* Copyright us */\n" + FLAWED}))

    assert omissions(outcome) == dict.fromkeys(foreign, "vendored")
    assert places(outcome) == [("static/own.js", 3, "js-tls-unverified")]


@pytest.mark.parametrize("script", ["echo '[]'", "true", "kill -SEGV $$"])
def test_a_program_that_did_not_search_fails_the_job(tmp_path, script):
    program = write_files(tmp_path, {"bin/ast-grep": f"#!/bin/sh\n{script}\n"}) / "bin/ast-grep"
    program.chmod(0o755)
    scanner = AstGrep()
    scanner.program = str(program)

    outcome = scan(scanner, write_files(tmp_path / "target", {"a.js": FLAWED}))

    assert (outcome.status, outcome.reason) == ("failed", "execution_error")
