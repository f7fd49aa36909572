"""What publishing needs of a pull request, whichever service holds it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from orchestrator.reports.publish.client import Client
from orchestrator.reports.publish.diff import FileDiff, Place


class Comment(NamedTuple):
    """One that the token's own account wrote, and that begins a thread."""

    id: int
    body: str
    thread: str | None = None
    """The service's name for the thread, or None for a comment on the pull request as a whole."""
    has_replies: bool = False
    lines: tuple[int, int] | None = None
    """The first and last line that a suggestion in it would replace at the head, if that is known."""


class Draft(NamedTuple):
    body: str
    place: Place


class Context(NamedTuple):
    """What a CI job's variables say."""

    api_url: str | None
    repo: str | None
    number: int | None
    commit: str | None
    is_fork: bool


class PullRequest(ABC):
    token_variables: ClassVar[tuple[str, ...]]
    permission: ClassVar[str]
    """What a token needs in order to comment."""
    example_url: ClassVar[str]

    def __init__(self, client: Client, repo: str, number: int) -> None:
        self._client, self._repo, self._number = client, repo, number

    @staticmethod
    @abstractmethod
    def context() -> Context: ...

    @staticmethod
    @abstractmethod
    def suggestion_fence(place: Place) -> str:
        """The language of a code block that replaces those lines."""

    @abstractmethod
    def head(self) -> str: ...

    @abstractmethod
    def files(self) -> Iterator[FileDiff]: ...

    @abstractmethod
    def own_comments(self) -> list[Comment]: ...

    @abstractmethod
    def post(self, drafts: Sequence[Draft], head: str) -> None:
        """Begin a thread for each, except those whose place the server refuses."""

    @abstractmethod
    def post_summary(self, body: str) -> None: ...

    @abstractmethod
    def edit(self, comment: Comment, body: str) -> None: ...

    @abstractmethod
    def delete(self, comment: Comment) -> None: ...

    @abstractmethod
    def set_resolved(self, comment: Comment, *, resolved: bool) -> None: ...
