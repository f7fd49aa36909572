"""`orchestrate publish`: a report as review comments on a pull request or a merge request."""

import contextlib
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import click

from orchestrator.cli.options import complete_run_id, state_dir_option
from orchestrator.cli.output import Destination
from orchestrator.cli.saved_report import read_report
from orchestrator.cli.stderr import complain, say
from orchestrator.engine.store import Store
from orchestrator.fix.notes import order_of
from orchestrator.reports.publish.client import Client, ForbiddenError
from orchestrator.reports.publish.github import GitHub
from orchestrator.reports.publish.gitlab import GitLab
from orchestrator.reports.publish.host import PullRequest
from orchestrator.reports.publish.publisher import Publisher
from orchestrator.reports.report import Report
from orchestrator.stored_runs import kinds
from sandbox.base.errors import UsageError
from workers.git.command import GitFailedError, git

EXAMPLES = """\b
Examples:
  orchestrate publish github                          in a workflow, after `run` or `panel`
  orchestrate publish gitlab --report report.json     in a later job, which alone has the token
  orchestrate publish github --api-url https://api.github.com --repo acme/shop --number 7

The token is read from GITHUB_TOKEN (or GH_TOKEN), or from GITLAB_TOKEN. In CI the other values default to the job's.
"""

_SERVICES: dict[str, type[PullRequest]] = {"github": GitHub, "gitlab": GitLab}


@click.command(epilog=EXAMPLES)
@click.argument("service", type=click.Choice(list(_SERVICES), case_sensitive=False))
@click.argument("run_id", required=False, shell_complete=complete_run_id)
@click.option("--report", "file", type=click.Path(path_type=Path), help="Publish this JSON report, not a stored run.")
@click.option("--api-url", metavar="URL", help="The root of the server's API.")
@click.option("--repo", metavar="OWNER/NAME", help="The repository, or GitLab's project path or id.")
@click.option("--number", "--pr", "--mr", type=click.IntRange(1), metavar="N", help="The pull or merge request.")
@click.option("--commit", metavar="SHA", help="The commit that the report is for.  [default: the job's, else HEAD]")
@click.option("--category", metavar="NAME", help="Tells these comments from another job's.  [default: audit or panel]")
@click.option(
    "--max-comments", type=click.IntRange(0), default=50, show_default=True, metavar="N", help="The most open threads."
)
@state_dir_option
def command(
    service: str,
    run_id: str | None,
    file: Path | None,
    api_url: str | None,
    repo: str | None,
    number: int | None,
    commit: str | None,
    category: str | None,
    max_comments: int,
    state_dir: Path | None,
) -> int:
    """Comment on the changed lines with a run's new issues, by default the latest run's. Any verdict exits 0."""
    host = _SERVICES[service]
    job, report = host.context(), _report(run_id, file, state_dir)
    if not (token := _token(host)):
        if job.is_fork:
            return _without_comments(report, service, "a fork's job has no token")
        raise UsageError(f"there is no token; set {host.token_variables[0]} to one with {host.permission}")
    url, repo, number = _checked_url(api_url or job.api_url, host), repo or job.repo, number or job.number
    if not repo or not number:
        raise UsageError("this is no job of a pull request or a merge request; name one with --repo and --number")
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", repo):
        raise UsageError(f"--repo is {repo!r:.80}; give it as OWNER/NAME")
    commits = _commits(commit or job.commit, report)
    with contextlib.closing(Client(url, token, complain)) as client:
        publisher = Publisher(host(client, repo, number), report, commits, category or report.kind, max_comments)
        try:
            publisher.publish()
        except ForbiddenError as error:
            return _without_comments(
                report, service, f"the token may not comment, for which it needs {host.permission}: {error}"
            )
    for warning in dict.fromkeys(publisher.warnings):
        complain(warning)
    deeds = ", ".join(f"{publisher.done[deed]:,} {deed}" for deed in ("posted", "updated", "closed", "in the summary"))
    say(f"Published to {repo}, request {number}: {deeds}.")
    return 0


def _report(run_id: str | None, file: Path | None, state_dir: Path | None) -> Report:
    if file and run_id:
        raise UsageError("both a run and --report are given; leave one out")
    if file:
        if (report := read_report(file)).kind == "fix":
            raise UsageError(f"{file} is a fix's report; publish the audit's, which `orchestrate report RUN_ID` writes")
        return report
    store = Store.at(state_dir)
    if (state := (folder := store.find(run_id)).load()).start.kind == "fix":
        # Its patches are in the report of the run that found the issues.
        folder = store.find(order_of(state).source)
    report = kinds.report_of(folder)
    if report.kind == "batch":
        raise UsageError(f"{report.run_id} is a batch; publish one of its targets, such as {report.run_id}-1")
    return report


def _token(host: type[PullRequest]) -> str:
    for name in host.token_variables:
        if token := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):
                raise UsageError(f"{name} holds a space or a character that no token has; set it to the token alone")
            return token
    return ""


def _checked_url(url: str | None, host: type[PullRequest]) -> str:
    """There is no default, so that the token of a self-hosted server is never sent to the public one."""
    with contextlib.suppress(ValueError):
        address = urlsplit(url := (url or "").strip())
        if address.scheme in ("http", "https") and address.hostname and not address.username and address.port != 0:
            return url
    raise UsageError(f"give the root of the server's API as --api-url, such as {host.example_url}")


def _commits(given: str | None, report: Report) -> tuple[str, ...]:
    """A checkout of a pull request's merge stands for its second parent too."""
    if given:
        if not re.fullmatch(r"[0-9a-fA-F]{7,64}", given):
            raise UsageError(f"--commit is {given!r:.80}; give the hash that `git rev-parse` prints")
        return (given.lower(),)
    with contextlib.suppress(GitFailedError):
        if report.target:
            head, *parents = git(report.target, "rev-parse", "HEAD", "HEAD^@").split()
            return (head, *parents[1:])
    return ()


def _without_comments(report: Report, service: str, cause: str) -> int:
    instead = "annotations" if service == "github" else "the Code Quality report"
    complain(f"printing {instead} instead of commenting, since {cause}")
    Destination(service).emit(report)
    return 0
