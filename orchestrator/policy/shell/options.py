"""A command line split into options and operands, as getopt would."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


class Options:
    """Sets of option names are strings with spaces between the names.

    `values` take an argument, attached or not; `attached` take one only when it is attached, like sed's `-i.bak`.
    With `leading`, options end at the first operand, as they do for a program that runs another.
    Without `clusters`, `-abc` is one option.
    """

    def __init__(
        self,
        arguments: list[str],
        values: str = "",
        *,
        attached: str = "",
        leading: bool = False,
        clusters: bool = True,
    ) -> None:
        self._clusters = clusters
        self._values, self._attached = values.split(), attached.split()
        self.given: list[tuple[str, str]] = []
        """The name and value of each option, in order."""
        self.operands: list[str] = []
        self.after_dashes: list[str] | None = None
        rest = iter(arguments)
        for argument in rest:
            if argument == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif argument.startswith("-") and argument != "-":
                self._read_option(argument, rest)
            elif leading:
                self.operands += [argument, *rest]
            else:
                self.operands.append(argument)

    def _read_option(self, argument: str, rest: Iterator[str]) -> None:
        name, equals, value = argument.partition("=")
        if argument.startswith("--") or not self._clusters or (len(name) > 2 and name in self._values):
            self.given.append((name, next(rest, "") if name in self._values and not equals else value))
            return
        if len(name) > 2:
            self.given.append((name, value))  # it may be a long option with one dash
        for end, letter in enumerate(argument[1:], 2):
            flag, attached = f"-{letter}", argument[end:]
            if flag in self._values:
                self.given.append((flag, attached or next(rest, "")))
                return
            if flag in self._attached:
                self.given.append((flag, attached))
                return
            self.given.append((flag, ""))

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def value(self, names: str, default: str = "") -> str:
        """The last one given."""
        values = self.values(names)
        return values[-1] if values else default

    def operand(self, index: int, default: str = "") -> str:
        return self.operands[index] if index < len(self.operands) else default
