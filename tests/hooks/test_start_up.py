"""The hook runs on every tool call, so what it imports is what it costs."""

from tests.hooks.project import run_installed, shell, write


def test_slow_modules_stay_off_the_import_path(root, tmp_path):
    def imported(payload, *options):
        done = run_installed("pre-tool-use", *options, stdin=payload, env={"PYTHONPROFILEIMPORTTIME": "1"})
        return {line.rpartition("|")[2].strip() for line in done.stderr.partition("| site\n")[2].splitlines()}

    slow = {"trio", "anyio", "structlog", "attr", "cattrs", "click", "dataclasses", "typing", "pathlib", "subprocess"}
    parser = "orchestrator.policy.shell"
    assert imported(shell("rm *.md", root), "--manifest", "default") & {*slow, parser} == {parser}
    assert not (imported(write("README.md", root)) | imported(shell("ls", tmp_path))) & {*slow, parser}
