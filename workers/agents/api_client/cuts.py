"""Tells from a server's own token counts that it dropped part of a prompt, as Ollama does without a word."""

import re

from attrs import define

# Tokenisers split text at least this finely before they look anything up, so no prompt has fewer tokens.
_PIECE = re.compile(r"[ \t!-/:-@\[-`{-~]?[A-Za-z\x80-\U0010ffff]+|[0-9]{1,3}| ?[!-/:-@\[-`{-~]+[\n/]*")
# For a tokeniser that joins a few pieces after all.
_MARGIN = 0.9
_CONTEXT_STEP = 1024
_SLACK_TOKENS = 8
# Fewer than the tools' descriptions take, and those are never dropped.
_FEWEST_LATER_TOKENS = 200


def fewest_tokens(text: str) -> int:
    return int(len(_PIECE.findall(text)) * _MARGIN)


def is_at_a_limit(counted: int) -> bool:
    """Whether the count is a usual size of context, which it may also be by chance."""
    return counted > _SLACK_TOKENS and -counted % _CONTEXT_STEP <= _SLACK_TOKENS


@define
class CutWatch:
    """Follows one conversation. A count that no context could explain is taken for a placeholder."""

    _counted: int = 0
    _sent: int = 0

    def is_cut(self, sent: int, counted: int, *, has_only_grown: bool) -> bool:
        """`sent` is `fewest_tokens` of all that we wrote, and `counted` what the server says that it took."""
        was_real = self._counted >= _CONTEXT_STEP - _SLACK_TOKENS
        if counted < (_FEWEST_LATER_TOKENS if was_real else _CONTEXT_STEP - _SLACK_TOKENS):
            return False
        # A server makes room by dropping the oldest messages, so the count then grows by less than was added.
        grew_too_little = counted != self._counted and counted - self._counted < sent - self._sent
        if counted < sent or (was_real and has_only_grown and grew_too_little):
            return True
        self._counted, self._sent = counted, sent
        return False
