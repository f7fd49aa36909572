"""The patterns in which packs and manifests name commands.

Words match operands in order, ignoring case: `a|b` is either, `*` any text, `?` a word that is only known when
the command runs, and `...` any number of operands. An option matches wherever it stands, in a cluster or abbreviated.
`!word` demands that the word is absent.
"""

from __future__ import annotations

ANY_WORDS = "..."
_SWITCHED_OFF = ("false", "none", "no", "0")


def like(word: str, pattern: str) -> bool:
    """`fnmatch` would compile an expression for each pattern, on every call of the hook."""
    if "*" not in pattern:
        return word == pattern
    first, *middle, last = pattern.split("*")
    if not word.startswith(first):
        return False
    at = len(first)
    for part in middle:
        if (at := word.find(part, at)) < 0:
            return False
        at += len(part)
    return word[at:].endswith(last)


def like_any(word: str, patterns: str) -> bool:
    return any(like(word, pattern) for pattern in patterns.split())


def is_exactly(pattern: str, words: list[str]) -> bool:
    """Word for word, as an exemption must be: `rm -r old` does not cover `rm -r old src`."""
    wanted = pattern.split()
    if wanted[-1] == ANY_WORDS:
        wanted.pop()
        words = words[: len(wanted)]
    return len(wanted) == len(words) and all(map(like, words, wanted))


def match_ends(pattern: str, arguments: list[str]) -> list[int]:
    """Each index at which the arguments may go on after the pattern. Empty if it does not match.

    Nobody can list every option that takes a value, so a word that follows an option is tried as both a value and an
    operand. That is how `kubectl -n shop delete` still shows its subcommand.
    """
    ends = [0]
    for word in pattern.split():
        if word.startswith("!"):
            if any(_is_present(choice, arguments) for choice in word[1:].split("|")):
                return []
        elif word.startswith("-"):
            if not any(has_option(choice, arguments) for choice in word.split("|")):
                return []
        elif word == ANY_WORDS:
            ends = list(range(ends[0], len(arguments) + 1))
        elif not (ends := _after_operand(word.split("|"), arguments, ends)):
            return []
    return ends


def _after_operand(choices: list[str], arguments: list[str], starts: list[int]) -> list[int]:
    ends, reachable = [], set(starts)
    for index, word in enumerate(arguments):
        if index not in reachable:
            continue
        before = arguments[index - 1] if index else ""
        if word.startswith("-") or (before.startswith("-") and "=" not in before):
            reachable.add(index + 1)
        if not word.startswith("-") and any(_is_word(word, choice) for choice in choices):
            ends.append(index + 1)
    return ends


def _is_word(word: str, choice: str) -> bool:
    return "\0" in word if choice == "?" else like(word.lower(), choice.lower())


def _is_present(choice: str, arguments: list[str]) -> bool:
    if choice.startswith("-"):
        return has_option(choice, arguments, abbreviated=False)
    return any(_is_word(word, choice) for word in arguments)


def has_option(option: str, arguments: list[str], *, abbreviated: bool = True) -> bool:
    """`--name=pattern` asks for a value too."""
    name, _, wanted = option.partition("=")
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if word == "--":
            break
        given, equals, value = word.partition("=")
        if wanted and len(name) == 2 and word.startswith(name) and like(word[2:].lower(), wanted.lower()):
            return True
        if not _is_spelling(given, name, abbreviated=abbreviated):
            continue
        if like((value if equals else following).lower(), wanted.lower()) if wanted else value not in _SWITCHED_OFF:
            return True
    return False


def _is_spelling(given: str, name: str, *, abbreviated: bool) -> bool:
    if len(name) == 2:
        return given[:1] == "-" and given[1:].isalnum() and name[1] in given
    if like(given, name) or given == f"-{name}":
        return True
    return abbreviated and len(given) > 2 and given.startswith("--") and name.startswith(given)
