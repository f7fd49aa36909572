"""GitHub and GitLab on loopback, each with one pull request between two commits of a real repository.

Bodies are checked against the models generated from GitHub's OpenAPI description, and against python-gitlab's routes
and attributes. Places are checked against git's own diff. A request that breaks them fails the test.
"""

import contextlib
import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from githubkit_schemas.v2022_11_28 import models
from gitlab.v4 import objects

from tests.support.repos import git
from tests.support.servers import serving

TOKEN = "loopback-token-0123456789"
PAGE_SIZE = 2


@contextlib.contextmanager
def forge(kind, repo, base):
    with serving({"github": GitHub, "gitlab": GitLab}[kind](repo, base)) as server:
        yield server
    assert server.errors == []


class Forge(ThreadingHTTPServer):
    def __init__(self, repo, base):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repo, self.base, self.head = repo, base, git(repo, "rev-parse", "HEAD")
        self.closing, self.lock, self.ids = threading.Event(), threading.Lock(), itertools.count(1)
        self.comments, self.requests, self.errors, self.refused_paths = [], [], [], set()
        self.before = self.after = lambda method, path: None
        """Either may return the status, body and headers to answer with; `after` comes once the work is done."""
        self.url = f"http://127.0.0.1:{self.server_port}{self.root}"

    @property
    def threads(self):
        return [each for each in self.comments if each["path"] and not each["parent"]]

    @property
    def summaries(self):
        return [each for each in self.comments if not each["path"]]

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def add(self, body, path=None, line=None, *, start=None, author="us", parent=None):
        assert len(body) <= 65_536
        comment = {"id": next(self.ids), "body": body, "path": path, "line": line, "start": start}
        self.comments.append(comment | {"author": author, "parent": parent, "resolved": False})
        return self.comments[-1]

    def change(self, method, number, body):
        [comment] = [each for each in self.comments if each["id"] == int(number)]
        assert comment["author"] == "us"
        if method == "DELETE":
            self.comments.remove(comment)
            return 204, None
        comment["body"] = body["body"]
        return 200, {}

    def diffs(self):
        """The old path and the hunks of each file."""
        diffs = {}
        for row in git(self.repo, "diff", "-M", "--name-status", self.base, self.head).splitlines():
            _, *paths = row.split("\t")
            text = git(
                self.repo,
                "diff",
                "-M",
                "--line-prefix=>",
                "--output-indicator-context==",
                self.base,
                self.head,
                "--",
                *paths,
            )
            text = re.sub(r"(?m)^=", " ", re.sub(r"(?m)^>", "", text))
            diffs[paths[-1]] = paths[0], text[text.find("@@") :] if "@@" in text else ""
        return diffs

    def old_numbers(self, path):
        """For each line of the head that the diff shows, its number at the base."""
        numbers = {}
        for line in self.diffs().get(path, ("", ""))[1].splitlines():
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
                old, new = map(int, header.groups())
                continue
            if line[0] in "+ ":
                numbers[new] = old if line[0] == " " else None
            old, new = old + (line[0] in "- "), new + (line[0] in "+ ")
        return numbers


class GitHub(Forge):
    root = "/api/v3"
    login = None
    """None for a workflow's token."""

    def environment(self):
        event = self.repo.parent / "event.json"
        event.write_text(json.dumps({"pull_request": {"number": 7, "head": {"sha": self.head}}}))
        names = {"API_URL": self.url, "REPOSITORY": "acme/shop", "EVENT_PATH": str(event), "TOKEN": TOKEN}
        return {f"GITHUB_{name}": value for name, value in names.items()}

    def page_headers(self, page):
        return {"Link": f'<http://127.0.0.1:9/behind-the-proxy?page={page}>; rel="next"'}

    def answer(self, method, path, body):
        match method, *path.removeprefix(self.root).removeprefix("/repos/acme/shop").split("/")[1:]:
            case "GET", "user":
                return (200, {"login": self.login}) if self.login else (403, {"message": "Resource not accessible"})
            case "GET", "pulls", "7":
                return 200, {"head": {"sha": self.head}}
            case "GET", "pulls", "7", "files":
                diffs = self.diffs().items()
                return 200, [{"filename": new, "previous_filename": old, "patch": text} for new, (old, text) in diffs]
            case "GET", kind, "7", "comments":
                return 200, [self._shown(each) for each in self.comments if bool(each["path"]) == (kind == "pulls")]
            case "POST", "pulls", "7", "reviews":
                return self._review(body)
            case "POST", "issues", "7", "comments":
                _validate(models.ReposOwnerRepoIssuesIssueNumberCommentsPostBody, body)
                return 201, self.add(body["body"])
            case "PATCH" | "DELETE", kind, "comments", number:
                assert any(each["id"] == int(number) for each in (self.threads if kind == "pulls" else self.summaries))
                if method == "PATCH":
                    _validate(getattr(models, f"ReposOwnerRepo{kind.title()}CommentsCommentIdPatchBody"), body)
                return self.change(method, number, body)
            case "POST", "api", "graphql":
                return 200, {"data": self._graphql(body["query"], body["variables"])}
        return 404, {"message": "Not Found"}

    def _shown(self, comment):
        us = {"login": self.login or "github-actions[bot]", "type": "User" if self.login else "Bot"}
        user = us if comment["author"] == "us" else {"login": comment["author"], "type": "User"}
        place = {"line": comment["line"], "start_line": comment["start"], "in_reply_to_id": comment["parent"]}
        shown = {"id": comment["id"], "node_id": f"C{comment['id']}", "body": comment["body"], "user": user, **place}
        assert shown.keys() <= models.PullRequestReviewComment.model_fields.keys()
        return shown

    def _review(self, body):
        _validate(models.ReposOwnerRepoPullsPullNumberReviewsPostBody, body)
        assert (body["commit_id"], body["event"]) == (self.head, "COMMENT")
        for each in body["comments"]:
            _validate(models.ReposOwnerRepoPullsPullNumberReviewsPostBodyPropCommentsItems, each)
            lines = range(each.get("start_line", each["line"]), each["line"] + 1)
            assert each.get("start_line", 0) < each["line"]
            assert set(lines) <= self.old_numbers(each["path"]).keys()
            if each["path"] in self.refused_paths:
                return 422, {"message": "Unprocessable Entity"}
        for each in body["comments"]:
            self.add(each["body"], each["path"], each["line"], start=each.get("start_line"))
        return 200, {}

    def _graphql(self, query, variables):
        threads = {f"T{each['id']}": each for each in self.threads}
        if query.startswith("mutation"):
            threads[variables["id"]]["resolved"] = "unresolve" not in query
            return {}
        start = int(variables["after"] or 0)
        nodes = [{"id": name, "comments": {"nodes": [{"id": f"C{each['id']}"}]}} for name, each in threads.items()]
        page = {"hasNextPage": start + 1 < len(nodes), "endCursor": str(start + 1)}
        return {"repository": {"pullRequest": {"reviewThreads": {"pageInfo": page, "nodes": nodes[start : start + 1]}}}}


def _validate(model, body):
    model.model_validate(body, strict=True)
    assert body.keys() <= model.model_fields.keys()


class GitLab(Forge):
    root = "/gitlab/api/v4"

    def environment(self):
        names = {"API_V4_URL": self.url, "PROJECT_ID": "acme/shop", "MERGE_REQUEST_IID": "7", "COMMIT_SHA": self.head}
        return {"GITLAB_TOKEN": TOKEN} | {f"CI_{name}": value for name, value in names.items()}

    def page_headers(self, page):
        return {"X-Next-Page": str(page)}

    def answer(self, method, path, body):
        path = path.removeprefix(self.root)
        refs = {"base_sha": self.base, "start_sha": self.base, "head_sha": self.head}
        _validate_route(method, path, body)
        match method, *path.removeprefix("/projects/acme%2Fshop/merge_requests/7").split("/")[1:]:
            case "GET", "user":
                return 200, {"id": 1}
            case ("GET",):
                return 200, {"diff_refs": refs}
            case "GET", "diffs":
                return 200, [
                    {"new_path": new, "old_path": old, "diff": text} for new, (old, text) in self.diffs().items()
                ]
            case "GET", "discussions":
                return 200, [self._discussion(each) for each in self.comments if not each["parent"]]
            case "POST", "discussions":
                path, line = body["position"]["new_path"], body["position"]["new_line"]
                old = self.old_numbers(path)[line]
                place = {"old_path": self.diffs()[path][0], "new_path": path, "new_line": line, "position_type": "text"}
                assert body["position"] == refs | place | ({"old_line": old} if old else {})
                above = re.search(r"(?m)^```suggestion:-(\d+)\+0$", body["body"])
                if path in self.refused_paths:
                    return 400, {"message": "line_code can't be blank"}
                return 201, self.add(body["body"], path, line, start=line - int(above[1]) if above else None)
            case "POST", "notes":
                return 201, self.add(body["body"])
            case "PUT", "discussions", name:
                next(each for each in self.threads if f"d{each['id']}" == name)["resolved"] = body["resolved"]
                return 200, {}
            case "PUT" | "DELETE", *_, "notes", number:
                return self.change(method, number, body)
        return 404, {"message": "404 Not Found"}

    def _discussion(self, first):
        notes = [
            {
                "id": each["id"],
                "body": each["body"],
                "author": {"id": 1 if each["author"] == "us" else 2},
                "position": each["path"] and {"new_line": each["line"]},
            }
            for each in self.comments
            if first["id"] in (each["id"], each["parent"])
        ]
        return {"id": f"d{first['id']}", "notes": notes}


def _validate_route(method, path, body):
    if method == "GET":
        return
    managers = [
        getattr(objects, f"ProjectMergeRequest{name}Manager") for name in ("Discussion", "DiscussionNote", "Note")
    ]
    own_id = "" if method == "POST" else "/{id}"
    [manager] = [each for each in managers if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", each._path + own_id), path)]
    if body:
        attributes = manager._create_attrs if method == "POST" else manager._update_attrs
        attributes.validate_attrs(data=body)
        assert body.keys() <= {*attributes.required, *attributes.optional, *attributes.exclusive}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        server, address = self.server, urlsplit(self.path)
        if len(data := self.rfile.read(length := int(self.headers["Content-Length"] or 0))) < length:
            # The client was killed.
            return
        body = json.loads(data or "null")
        request = self.command, address.path
        with server.lock:
            server.requests.append(request)
            try:
                answer = server.before(*request) or self._answer(address, body)
                status, content, headers = server.after(*request) or answer
            except Exception as error:  # noqa: BLE001 - it fails the test when the server closes
                server.errors.append((request, error))
                status, content, headers = 418, repr(error), {}
        data = b"" if content is None else json.dumps(content).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": str(len(data)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def _answer(self, address, body):
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": f"Bad credentials: {self.headers['Authorization']}"}, {}
        status, content = self.server.answer(self.command, address.path, body)
        if not isinstance(content, list):
            return status, content, {}
        page = int(parse_qs(address.query).get("page", [1])[0])
        more = self.server.page_headers(page + 1) if page * PAGE_SIZE < len(content) else {}
        return status, content[(page - 1) * PAGE_SIZE : page * PAGE_SIZE], more

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def log_message(self, *args):
        pass
