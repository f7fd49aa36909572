import pytest

from tests.support.repos import make_repo

WEB = """\
import os
from flask import Flask, request

app = Flask(__name__)


@app.route("/ping")
def ping():
    host = request.args["host"]
    os.system("ping " + host)


@app.route("/sum")
def total():
    return eval(request.args["terms"])
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder: a repository with two BLOCKERs, which phase 21 finds."""
    root = tmp_path / "shop"
    make_repo(root, {"web.py": WEB})
    monkeypatch.chdir(root)
    return root
