"""`publish`, for three pushes to one pull request on a loopback server. A killed command is run again."""

import socketserver
from functools import cache, partial

from benchmarks.chaos.trial import Scenario, Trial, require
from tests.audit.samples import INJECTION
from tests.support.forges import forge
from tests.support.repos import commit, git, make_repo

_FAULTY = {f"{name}.py": INJECTION.replace("ping", name) for name in ("ping", "dig", "host")}
_PUSHES = (
    _FAULTY,
    {"dig.py": "import os\n", "whois.py": INJECTION.replace("ping", "whois")},
    {"dig.py": _FAULTY["dig.py"]},
)
"""The second closes a thread and opens one, and the third opens the closed one again."""


class Publishing(Scenario):
    focus = "reports/publish/"
    service: str

    def prepare(self, trial: Trial) -> None:
        self.base, self.heads = git(make_repo(self.target, {"README": "A service.\n"}), "rev-parse", "HEAD"), []
        for files in _PUSHES:
            self.heads.append(head := commit(self.target, files))
            trial.finish("run", "--only", "21", "--base", self.base, "-o", self.folder / f"{head}.json", codes=(1,))

    def play(self, trial: Trial) -> object:
        ends = []
        with forge(self.service, self.target, self.base) as server:
            # In order of arrival, so that the last request of a killed command is not overtaken by the next command.
            server.process_request = partial(socketserver.TCPServer.process_request, server)
            diffs = server.diffs
            for server.head in self.heads:
                # Asked now, since a `git` of the server's would be taken for a survivor.
                (known := cache(diffs))()
                server.diffs = known
                argv = ["publish", self.service, "--report", self.folder / f"{server.head}.json"]
                trial.persist(*argv, like=server.head, env=server.environment(), share=0.8)
                ends.append([dict(comment) for comment in server.comments])
            # The server numbers its comments, so this also counts those that were deleted again.
            require(next(server.ids) - 1 == len(server.comments), "a comment was posted twice")
        return ends


class GitHub(Publishing):
    service = "github"


class GitLab(Publishing):
    service = "gitlab"
