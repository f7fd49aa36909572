from collections import Counter

import pytest

from tests.checks.scanning import scan
from tests.support.repos import write_files
from workers.contract.records import to_json
from workers.patterns.packs import GRAMMARS, pack_for
from workers.patterns.text import TextPack, main_pack
from workers.scanners.astgrep import AstGrep
from workers.scanners.leaks import logs_in_locally
from workers.scanners.text_rules import TextRules
from workers.surveys.survey import SURVEY_RULES

PACKS = (main_pack(), TextPack(SURVEY_RULES.glob("*.yml")))
RULES = [(pack, rule) for pack in PACKS for rule in pack.rules]


@pytest.mark.parametrize(("pack", "rule"), RULES, ids=[rule.id for _, rule in RULES])
def test_a_rule_reports_its_bad_examples_and_none_of_its_good_ones(pack, rule):
    def is_reported(text):
        return rule.id in {finding.claim_class for finding in pack.search(rule.example_file, f"{text}\n")}

    assert rule.must_match
    assert rule.must_not_match
    assert [text for text in rule.must_match if not is_reported(text)] == []
    assert [text for text in rule.must_not_match if is_reported(text)] == []


def test_no_two_rules_share_an_id():
    syntax = {id(rule): rule for grammar in GRAMMARS.values() for rule in pack_for(grammar).rules}
    ids = Counter(rule.id for rule in (*syntax.values(), *(rule for _, rule in RULES)))

    assert [name for name, number in ids.items() if number > 1] == []


def test_the_worker_ranks_and_places_findings_however_a_file_was_saved(tmp_path):
    page = "{# a\ncomment #}\n<p>{{ request.args.q|safe }}</p>\n"
    files = {
        "crlf.html": page.replace("\n", "\r\n"),
        "wide page.HTML": page.encode("utf-16"),
        "ops/Dockerfile.web": "# syntax\nFROM python:3.12\n",
        "config/app.yml": "db:\n  password: tulip\n",
        "config/app.dev.yml": "db:\n  password: tulip\n",
        "config/app.example.yml": "db:\n  password: tulip\n",
        "node_modules/a/page.html": page,
    }
    outcome = scan(TextRules(), write_files(tmp_path, files))

    assert sorted((finding.file, finding.line, finding.severity.value) for finding in outcome.findings) == [
        ("config/app.dev.yml", 2, "NOTE"),
        ("config/app.yml", 2, "NON_BLOCKING"),
        ("crlf.html", 3, "BLOCKER"),
        ("ops/Dockerfile.web", 2, "NOTE"),
        ("wide page.HTML", 3, "BLOCKER"),
    ]
    assert [omission.reason for omission in outcome.omitted] == ["vendored"]


def test_a_reported_credential_is_not_repeated(tmp_path):
    value = "marigold"
    text_files = {
        "a.xml": f"<users>\n<password>{value}</password>\n<password>{value}s</password>\n</users>\n",
        "b.json": f'{{"password": "{value}"}}\n',
        "c.yml": f'"password": {value}\n',
        "d.properties": f"db.password=${{DB_PASS:{value}}}\n",
        "e.html": f"<!-- the password is {value}! -->\n",
        "f.env": f"URL=postgres://app:{value}@db/app\n",
        "g/Dockerfile": f"FROM a:1\nUSER app\nENV DB_PASSWORD {value}\n",
        "h/Dockerfile": f"FROM a:1\nUSER app\nRUN echo root:{value} | chpasswd\n",
    }
    code_files = {
        "i.js": f"jwt.sign(\n  claims,\n  '{value}'\n);\n",
        "j.yml": f"apiVersion: v1\nkind: Secret\nstringData:\n  db: {value}\n",
    }
    for scanner, files in ((TextRules(), text_files), (AstGrep(), code_files)):
        findings = scan(scanner, write_files(tmp_path / scanner.name, files)).findings

        assert {finding.file for finding in findings} == files.keys()
        assert [finding.excerpt for finding in findings if value in to_json(finding)] == []


@pytest.mark.parametrize(
    ("path", "text", "severity"),
    [
        ("a.html", "<p>{{ post.title|safe }}</p>", "NON_BLOCKING"),
        ("a.html", "<p>{{ search_term | trim | safe }}</p>", "NON_BLOCKING"),
        ("a.html", "<p>{% raw query %}</p>", "NON_BLOCKING"),
        ("a.html", "<p>{{ chart|safe }} {{ comment.text|safe }}</p>", "NON_BLOCKING"),
        ("a.html", "<p>{{ user.avatar_tag|safe }}</p>", "NOTE"),
        ("a.html", "<main>{{ content|safe }}</main>", "NOTE"),
        ("a.html.erb", "<%= raw @user.bio %>", "NON_BLOCKING"),
        ("a.html.erb", "<%= raw @user.rendered_bio %>", "NOTE"),
        ("a.text.erb", "<%= raw @user.bio %>", None),
        ("a.ejs", "<%- row['firstName'] %>", "NON_BLOCKING"),
        ("a.pug", "p!= user.bio", "NON_BLOCKING"),
        ("compose.yml", "POSTGRES_PASSWORD: shop", "NOTE"),
        ("compose.yml", "POSTGRES_PASSWORD: k3Jq8vLw2", "NON_BLOCKING"),
        ("compose.yml", "SECRET_KEY: shop", "NON_BLOCKING"),
        ("compose.yml", "URL: postgres://shop:shop@db:5432/shop", "NOTE"),
        ("compose.yml", "URL: postgres://shop:shop@db.shop.net/shop", "NON_BLOCKING"),
        ("a.properties", "spring.datasource.password=${DB_PASS:shop}", "NOTE"),
        ("a.properties", "jwt.secret=${JWT_SECRET:shop}", "NON_BLOCKING"),
        (".env", "MAIL_PASSWORD=ChangeMeFirst", "NOTE"),
    ],
)
def test_a_match_ranks_by_what_its_value_is_likely_to_be(path, text, severity):
    findings = main_pack().search(path, f"{text}\n")

    assert [finding.severity.value for finding in findings] == ([severity] if severity else [])


def test_a_secret_scanner_takes_the_same_logins_for_local():
    lines = ["pg://a:shop@db:5432/a", "pg://a:shop@db.shop.net/a", "pg://a:k3Jq8vLw2@db/a", "a:b@db, a:b@db.shop.net"]

    assert [logs_in_locally("\n".join(lines), line) for line in (1, 2, 3, 4)] == [True, False, False, False]
