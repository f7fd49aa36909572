"""What ranks lower in a released package than in an application, and what does not."""

import pytest

from tests.flow.projects import hits_in
from workers.contract.released import is_released_package

VIEW = """
import logging, os
from flask import request

@app.route("/")
def page():
    name = request.args["name"]
    {}
"""
LAYERS = """
def first(text): second(text)
def second(text): third(text)
def third(text): fourth(text)
def fourth(text): os.system(text)
"""


def above_note(files, *, is_package):
    return [hit for hit in hits_in(files, is_package=is_package) if hit.severity != "NOTE"]


@pytest.mark.parametrize(
    ("files", "is_released"),
    [
        ({"PKG-INFO": "Metadata-Version: 2.4\nName: kiln\n"}, True),
        ({"pyproject.toml": '[project]\nclassifiers = ["Development Status :: 5 - Production/Stable"]'}, True),
        ({"setup.cfg": "[metadata]\nclassifiers =\n    Intended Audience :: Developers\n"}, True),
        ({"setup.py": 'setup(classifiers=["Programming Language :: Python :: 3"])'}, False),
        ({"setup.py": 'setup(classifiers=["Development Status :: 4 - Beta", "Private :: Do Not Upload"])'}, False),
        ({"pyproject.toml": '[project]\nname = "shop"\n'}, False),
        ({}, False),
    ],
)
def test_a_package_is_known_by_its_metadata(files, is_released):
    assert is_released_package(files) is is_released


@pytest.mark.parametrize(
    "files",
    [
        pytest.param("SESSION_COOKIE_SECURE = False", id="default setting"),
        pytest.param("import hashlib\ndef digest(password): return hashlib.md5(password)", id="prescribed hash"),
        pytest.param('GRANT_PASSWORD = "password"', id="name of an option"),
        pytest.param({"kiln/tutorial/app.py": 'API_KEY = "tulip-4471-kiln"'}, id="development aid"),
    ],
)
def test_these_are_notes_in_a_package_only(files):
    assert above_note(files, is_package=False)
    assert not above_note(files, is_package=True)
    assert any(hit.lowered for hit in hits_in(files, is_package=True))


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(VIEW.format("os.system(name)"), id="direct flow"),
        pytest.param("import pickle\ndef thaw(data): return pickle.loads(data)", id="a caller's value"),
        pytest.param(VIEW.format("first(name)") + LAYERS, id="long flow"),
        pytest.param({"kiln/tutorial/app.py": VIEW.format("os.system(name)")}, id="flow in a development aid"),
        pytest.param("import requests\nrequests.get(url, verify=False)", id="certificate check"),
        pytest.param('API_KEY = "tulip-4471-kiln"', id="secret"),
        pytest.param('import re\ndef check(text): return re.match(r"(a+)+$", text)', id="backtracking"),
    ],
)
def test_these_rank_the_same_in_a_package(files):
    assert above_note(files, is_package=True) == above_note(files, is_package=False) != []


STATEMENT = "def mark(cursor, {0}):\n    cursor.execute(f'SAVEPOINT {{{1}}}')\n"
LIBRARY = {
    "PKG-INFO": "Metadata-Version: 2.4",
    "kiln/__init__.py": "",
    "kiln/cli.py": "from .db import mark\nmark(a, b)",
}
APPLICATION = {"shop/web.py": VIEW.format("pass")}


@pytest.mark.parametrize(
    ("files", "can_arrive"),
    [
        pytest.param(LIBRARY | {"kiln/db.py": STATEMENT.format("name", "name")}, True, id="public and used inside"),
        pytest.param(LIBRARY | {"kiln/db.py": STATEMENT.format("table", "table.name")}, False, id="an object's part"),
        pytest.param(APPLICATION | {"shop/db.py": STATEMENT.format("name", "name")}, False, id="in an application"),
        pytest.param(APPLICATION | {"db.py": STATEMENT.format("name", "name")}, True, id="a module of its own"),
    ],
)
def test_a_parameter_counts_where_another_program_can_set_it(files, can_arrive):
    assert [hit.severity for hit in above_note(files, is_package=True)] == ["NON_BLOCKING"] * can_arrive
