"""A scripted stand-in for the user's coding agent. It calls the real commands, in this process to be quick."""

import json
import tempfile
from unittest import mock

import pytest
from click.testing import CliRunner

from orchestrator.cli.main import cli

CLEAN = {"verdict": "YES", "findings": []}


def call(*args):
    """What the command prints. Bad usage is raised."""
    return CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False, standalone_mode=False).stdout


def take(*options):
    return json.loads(call("task", "next", "--format", "json", *options))


def submit(task, reply, *options):
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(reply if isinstance(reply, str) else json.dumps(reply))
        file.flush()
        return json.loads(call("task", "submit", task["id"], file.name, "--format", "json", *options))


def serve(reply_to, *options, queue=()):
    """Answer every task. Returns them, and what `task next` said last."""
    served = []
    while (offer := take("--count", "50", *options, *queue))["state"] == "ready":
        for task in offer["tasks"]:
            assert submit(task, reply_to(task), *queue)["accepted"]
        served += offer["tasks"]
    assert offer["state"] == "done"
    return served, offer


def report():
    return json.loads(call("report", "--format", "json"))


class KilledError(BaseException):
    pass


def cut_short(name, *args):
    """Ends the command where it calls the function of that dotted name, for what a kill there would leave."""
    with mock.patch(name, side_effect=KilledError), pytest.raises((KilledError, BaseExceptionGroup)) as raised:
        call(*args)
    assert raised.errisinstance(KilledError) or raised.group_contains(KilledError)
