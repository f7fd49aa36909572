"""A merge request on GitLab."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from orchestrator.reports.publish.client import ServerError
from orchestrator.reports.publish.diff import FileDiff, Place, file_diff
from orchestrator.reports.publish.host import Comment, Context, Draft, PullRequest


class GitLab(PullRequest):
    token_variables = ("GITLAB_TOKEN",)
    permission = "the `api` scope (a job's own CI_JOB_TOKEN cannot comment)"
    example_url = "https://HOST/api/v4"

    @staticmethod
    def context() -> Context:
        variable = os.environ.get
        number, project = variable("CI_MERGE_REQUEST_IID", ""), variable("CI_MERGE_REQUEST_PROJECT_ID")
        return Context(
            api_url=variable("CI_API_V4_URL"),
            repo=project or variable("CI_PROJECT_ID"),
            number=int(number) if number.isdecimal() else None,
            # The first is set only where the job's own commit is a merge.
            commit=variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or variable("CI_COMMIT_SHA"),
            is_fork=variable("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", project) != project,
        )

    @staticmethod
    def suggestion_fence(place: Place) -> str:
        return f"suggestion:-{place.last.number - place.first.number}+0"

    def head(self) -> str:
        request = self._client.call("GET", self._url)
        if not (refs := request.get("diff_refs")):
            raise ServerError("GitLab has not worked out the merge request's diff yet; publish again in a moment")
        self._refs = {name: refs[name] for name in ("base_sha", "start_sha", "head_sha")}
        return str(refs["head_sha"])

    def files(self) -> Iterator[FileDiff]:
        for file in self._client.pages(f"{self._url}/diffs"):
            if not file.get("deleted_file"):
                yield file_diff(file["new_path"], file.get("old_path"), file.get("diff"))

    def own_comments(self) -> list[Comment]:
        return [
            _comment(discussion)
            for discussion in self._client.pages(f"{self._url}/discussions")
            if discussion["notes"] and discussion["notes"][0]["author"]["id"] == self._user
        ]

    def post(self, drafts: Sequence[Draft], head: str) -> None:
        for body, (file, _, line) in drafts:
            position = {"position_type": "text", **self._refs, "old_path": file.old_path, "new_path": file.path}
            # A line that the change left as it was needs both its numbers.
            position |= {"new_line": line.number} | ({"old_line": line.old_number} if line.old_number else {})
            try:
                self._client.call("POST", f"{self._url}/discussions", {"body": body, "position": position})
            except ServerError as error:
                if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY):
                    raise

    def post_summary(self, body: str) -> None:
        self._client.call("POST", f"{self._url}/notes", {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._client.call("PUT", self._note_url(comment), {"body": body})

    def delete(self, comment: Comment) -> None:
        self._client.call("DELETE", self._note_url(comment))

    def set_resolved(self, comment: Comment, *, resolved: bool) -> None:
        self._client.call("PUT", f"{self._url}/discussions/{comment.thread}", {"resolved": resolved})

    @cached_property
    def _user(self) -> int:
        return int(self._client.call("GET", f"{self._client.url}/user")["id"])

    @property
    def _url(self) -> str:
        return f"{self._client.url}/projects/{quote(self._repo, safe='')}/merge_requests/{self._number}"

    def _note_url(self, comment: Comment) -> str:
        thread = f"/discussions/{comment.thread}" if comment.thread else ""
        return f"{self._url}{thread}/notes/{comment.id}"


def _comment(discussion: dict[str, Any]) -> Comment:
    first, *replies = discussion["notes"]
    thread = discussion["id"] if first.get("position") else None
    return Comment(first["id"], first["body"], thread, any(not reply.get("system") for reply in replies))
