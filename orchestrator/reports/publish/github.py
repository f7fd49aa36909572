"""A pull request on GitHub or GitHub Enterprise Server."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import Any

from orchestrator.reports.publish.client import ForbiddenError, ServerError
from orchestrator.reports.publish.diff import FileDiff, Place, file_diff
from orchestrator.reports.publish.host import Comment, Context, Draft, PullRequest
from sandbox.base.json_files import read_json_object
from sandbox.base.text import counted, one_line
from workers.formats.json_node import Node

_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id comments(first: 1) { nodes { id } } }
  } } }
}"""
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
_UNRESOLVE = "mutation($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }"


class GitHub(PullRequest):
    token_variables = ("GITHUB_TOKEN", "GH_TOKEN")
    permission = "`pull-requests: write`"
    example_url = "https://api.github.com, or https://HOST/api/v3"

    @staticmethod
    def context() -> Context:
        path = os.environ.get("GITHUB_EVENT_PATH")
        pull = Node(read_json_object(Path(path)) if path else {})["pull_request"]
        return Context(
            api_url=os.environ.get("GITHUB_API_URL"),
            repo=os.environ.get("GITHUB_REPOSITORY"),
            number=pull["number"].number,
            commit=pull["head"]["sha"].text,
            is_fork=pull["head"]["repo"]["full_name"].text != pull["base"]["repo"]["full_name"].text,
        )

    @staticmethod
    def suggestion_fence(place: Place) -> str:
        return "suggestion"

    def head(self) -> str:
        if head := Node(self._client.call("GET", self._url("pulls")))["head"]["sha"].text:
            return head
        raise ServerError(f"{self._url('pulls')} is no pull request; check --api-url, --repo and --number")

    def files(self) -> Iterator[FileDiff]:
        for file in self._client.pages(self._url("pulls", "/files")):
            if file.get("status") != "removed":
                yield file_diff(file["filename"], file.get("previous_filename"), file.get("patch"))

    def own_comments(self) -> list[Comment]:
        on_lines = list(self._client.pages(self._url("pulls", "/comments")))
        answered = {each.get("in_reply_to_id") for each in on_lines}
        threads = [
            Comment(each["id"], each["body"], each.get("node_id", ""), each["id"] in answered, _lines(each))
            for each in on_lines
            if self._is_own(each) and not each.get("in_reply_to_id")
        ]
        general = self._client.pages(self._url("issues", "/comments"))
        return threads + [Comment(each["id"], each.get("body") or "") for each in general if self._is_own(each)]

    def post(self, drafts: Sequence[Draft], head: str) -> None:
        """One review, so one notification. GitHub refuses the whole of it for one bad place, so it is then halved."""
        body = f"orchestrate found {counted(len(drafts), 'issue')} on the changed lines."
        review = {"commit_id": head, "event": "COMMENT", "body": body, "comments": [_comment(each) for each in drafts]}
        try:
            self._client.call("POST", self._url("pulls", "/reviews"), review)
        except ServerError as error:
            if error.status != HTTPStatus.UNPROCESSABLE_ENTITY:
                raise
            if half := len(drafts) // 2:
                self.post(drafts[:half], head)
                self.post(drafts[half:], head)

    def post_summary(self, body: str) -> None:
        self._client.call("POST", self._url("issues", "/comments"), {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._client.call("PATCH", self._comment_url(comment), {"body": body})

    def delete(self, comment: Comment) -> None:
        self._client.call("DELETE", self._comment_url(comment))

    def set_resolved(self, comment: Comment, *, resolved: bool) -> None:
        if thread := self._threads.get(comment.thread):
            self._graphql(_RESOLVE if resolved else _UNRESOLVE, id=thread)

    @cached_property
    def _threads(self) -> dict[str | None, str]:
        """The id of each thread, by that of its first comment. Only the GraphQL API knows threads."""
        owner, _, name = self._repo.partition("/")
        threads: dict[str | None, str] = {}
        after = None
        while True:
            data = self._graphql(_THREADS, owner=owner, name=name, number=self._number, after=after)
            page = data["repository"]["pullRequest"]["reviewThreads"]
            threads |= {first["id"]: each["id"] for each in page["nodes"] for first in each["comments"]["nodes"]}
            if not page["pageInfo"]["hasNextPage"]:
                return threads
            after = page["pageInfo"]["endCursor"]

    def _graphql(self, query: str, **variables: object) -> Any:
        url = f"{self._client.url.removesuffix('/v3')}/graphql"
        answer = self._client.call("POST", url, {"query": query, "variables": variables}, repeatable=True)
        if errors := answer.get("errors"):
            raise ServerError(one_line(str(errors[0].get("message")), 300))
        return answer["data"]

    def _is_own(self, comment: dict[str, Any]) -> bool:
        author = comment.get("user") or {}
        return bool(author.get("login") == self._login if self._login else author.get("type") == "Bot")

    @cached_property
    def _login(self) -> str | None:
        """None for the token of a workflow or an app, which may not ask who it is."""
        try:
            return str(self._client.call("GET", f"{self._client.url}/user")["login"])
        except ServerError as error:
            if isinstance(error, ForbiddenError) or error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def _url(self, kind: str, rest: str = "") -> str:
        return f"{self._client.url}/repos/{self._repo}/{kind}/{self._number}{rest}"

    def _comment_url(self, comment: Comment) -> str:
        kind = "issues" if comment.thread is None else "pulls"
        return f"{self._client.url}/repos/{self._repo}/{kind}/comments/{comment.id}"


def _comment(draft: Draft) -> dict[str, Any]:
    file, first, last = draft.place
    start = {"start_line": first.number, "start_side": "RIGHT"} if first != last else {}
    return {"path": file.path, "body": draft.body, "line": last.number, "side": "RIGHT", **start}


def _lines(comment: dict[str, Any]) -> tuple[int, int] | None:
    """An outdated comment has no line."""
    return (comment.get("start_line") or last, last) if (last := comment.get("line")) else None
