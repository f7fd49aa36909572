import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.cli.output import Destination
from sandbox.base.errors import UsageError
from tests.reports import samples
from tests.support.programs import ROOT

COMMAND = """
import click
from orchestrator.cli.output import Destination, output_options
from tests.reports import samples

@click.command()
@output_options
def command(output_format, outputs):
    raise SystemExit(Destination.checked(output_format, outputs).emit(samples.audit()))

command()
"""


def run(*args, stdout=subprocess.PIPE, **env):
    argv = [sys.executable, "-c", COMMAND, *map(str, args)]
    return subprocess.run(argv, cwd=ROOT, env=os.environ | env, stdout=stdout, stderr=subprocess.PIPE, check=False)


def emit(output_format, *outputs):
    return Destination.checked(output_format, outputs).emit(samples.audit())


def test_each_extension_picks_its_format(tmp_path):
    starts = {
        "a.json": '{\n  "schema"',
        "a.sarif": '{"$schema"',
        "a.sarif.json": '{"$schema"',
        "a.HTML": "<!doctype html>",
        "a.md": "## orchestrate",
        "a.txt": "Audit of",
    }
    done = run(*(f"--output={tmp_path / name}" for name in starts))
    assert (done.returncode, done.stderr) == (1, b"")
    assert b"Verdict: BAD" in done.stdout
    assert {path.name: path.read_text()[: len(starts[path.name])] for path in tmp_path.iterdir()} == starts


def test_format_belongs_to_a_single_output(tmp_path, capsys):
    emit("sarif", tmp_path / "a.json")
    assert "runs" in json.loads((tmp_path / "a.json").read_text())
    assert "Verdict: BAD" in capsys.readouterr().out


def test_format_belongs_to_stdout_beside_several_outputs(tmp_path, capsys):
    emit("json", tmp_path / "a.md", tmp_path / "a.sarif")
    assert json.loads(capsys.readouterr().out)["verdict"] == "BAD"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/a.json", "create its folder"),
        ("", "is a folder"),
        ("a.pdf", "give --format"),
        ("x" * 300 + ".json", "too long"),
        ("x" * 300, "too long|give --format"),
    ],
    ids=["no folder", "a folder", "unknown extension", "long name", "long name without extension"],
)
def test_a_bad_output_is_refused_and_nothing_is_left(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        Destination.checked(None, [tmp_path / "good.json", tmp_path / name])
    assert list(tmp_path.iterdir()) == []


def test_a_link_is_followed_unless_a_repository_could_have_planted_it(tmp_path):
    (tmp_path / "link.json").symlink_to("real.json")
    emit(None, tmp_path / "link.json")
    assert json.loads((tmp_path / "real.json").read_text())["verdict"] == "BAD"
    (tmp_path / ".git").mkdir()
    with pytest.raises(UsageError, match="symbolic link"):
        Destination.checked(None, [tmp_path / "link.json"])


def test_an_output_that_fails_late_costs_no_other(tmp_path, capsys):
    (tmp_path / "gone").mkdir()
    destination = Destination.checked(None, [tmp_path / "gone/a.json", tmp_path / "b.json"])
    (tmp_path / "gone").rmdir()
    with pytest.raises(UsageError, match="orchestrate report run_1"):
        destination.emit(samples.audit())
    assert (tmp_path / "b.json").exists()
    assert "Verdict: BAD" in capsys.readouterr().out


def test_a_fifo_and_the_null_device_are_written_in_place(tmp_path):
    fifo = tmp_path / "pipe.json"
    os.mkfifo(fifo)
    destination = Destination.checked(None, [fifo, os.devnull])
    with ThreadPoolExecutor() as pool:
        received = pool.submit(fifo.read_text)
        assert destination.emit(samples.audit()) == 1
    assert json.loads(received.result())["verdict"] == "BAD"
    assert fifo.is_fifo()


@pytest.mark.parametrize("name", ["/dev/stdout", "-"])
def test_stdout_as_an_output_carries_the_report_alone(tmp_path, name):
    with (tmp_path / "out").open("wb") as redirected:
        run("--format", "json", "-o", name, stdout=redirected)
    assert json.loads((tmp_path / "out").read_text())["verdict"] == "BAD"


def test_a_closed_pipe_keeps_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    done = run(stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_an_ascii_locale_is_no_crash():
    ascii_only = {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert b"a b/\\xe9.py" in run(**ascii_only).stdout
    assert "a b/é.py".encode() in run("--format", "markdown", **ascii_only).stdout


@pytest.mark.parametrize(
    ("term", "no_color", "coloured"), [("xterm", "", True), ("xterm", "1", False), ("dumb", "", False)]
)
def test_colour_on_a_terminal(term, no_color, coloured):
    screen, terminal = pty.openpty()
    run(stdout=terminal, TERM=term, NO_COLOR=no_color)
    shown = os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert b"BLOCKER" in shown
    assert (b"\x1b[" in shown) is coloured
