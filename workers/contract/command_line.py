"""The user's command line, made to mean in a stage what it meant in the user's folder.

It runs in the tree under review, where a relative path or a Python import would otherwise find the target's files.
"""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from sandbox.base.errors import UsageError
from sandbox.base.files import exists, is_file
from sandbox.footprint import footprint
from sandbox.programs import find_program, own_script_folders, search_path

_OPTION_WITH_VALUE = re.compile(r"--?[\w-]+=")
_PROGRAM_NAME = re.compile(r"\w[\w.+-]{0,60}")
_SHELL_WORD = re.compile(r"""[^\s"'();|&<>=,]+""")


@frozen
class CommandLine:
    words: tuple[str, ...]
    folder: Path
    """Where the user gave it."""

    @classmethod
    def parse(cls, text: str) -> "CommandLine":
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise UsageError(f"cannot split --agent-command: {str(error).lower()}; quote it as for a shell") from error
        if not words or not words[0] or "\0" in text:
            raise UsageError("--agent command needs a program; give it as --agent-command CMD")
        return cls(tuple(os.path.expanduser(word) for word in words), Path.cwd())  # noqa: PTH111 - keeps other words

    def program(self, target: Path | None = None) -> Path | None:
        return find_user_program(self._program_name(), target)

    def argv(self, target: Path | None = None) -> list[str]:
        program = self.program(target) or self.words[0]
        return [os.fspath(program), *(self._anchored(word, target) for word in self.words[1:])]

    def from_anywhere(self) -> str:
        """The same command for a run that is resumed in another folder."""
        return shlex.join([self._program_name(), *self.argv()[1:]])

    def mounts(self, target: Path) -> list[Path]:
        """The files that it names, and the programs, such as the one after `env` or `timeout`."""
        bare = (word for word in self._inner_words() if _PROGRAM_NAME.fullmatch(word))
        folders = _user_folders(target)
        programs = filter(None, (find_program(word, search=folders) for word in dict.fromkeys(bare)))
        files = [*self._files(), *programs]
        return [*self._modules(target), *(path for file in files for path in _with_what_runs_it(file))]

    def environment(self, target: Path, scratch: Path) -> dict[str, str]:
        """Variables that keep Python from importing from its working folder, which is the target.

        PYTHONSAFEPATH also takes a script's own folder off the path, so PYTHONPATH puts that back. A module for `-m` is
        linked into `scratch`, since under Landlock the user's folder cannot be listed.
        """
        scripts = (file.resolve() for file in self._files() if _is_python(file))
        trusted = (file for file in scripts if not file.is_relative_to(target.resolve()) or self._runs(file))
        folders = dict.fromkeys(file.parent for file in trusted)
        for module in self._modules(target):
            folders[scratch] = None
            with contextlib.suppress(FileExistsError):
                (scratch / module.name).symlink_to(module)
        path = {"PYTHONPATH": os.pathsep.join(map(os.fspath, folders))} if folders else {}
        return {"PYTHONSAFEPATH": "1", **path}

    def named_files(self) -> list[Path]:
        """Its program, the files that it names, and those of the module that it runs."""
        modules = [file for module in self._modules(None) for file in (module, *sorted(module.glob("**/*.py")))]
        return [*filter(None, [self.program()]), *self._files(), *modules]

    def _runs(self, script: Path) -> bool:
        """Whether it is the program or what Python is given to run, as opposed to an argument of either."""
        operands = [word for word in self.words if not word.startswith("-")]
        is_script_form = Path(self.words[0]).name.startswith("python") and not {"-c", "-m"} & set(self.words)
        named = operands[1:2] if is_script_form else operands[:1]
        return any(is_file(self.folder / word) and (self.folder / word).samefile(script) for word in named)

    def _program_name(self) -> str:
        """A name to look up on PATH, or an absolute path."""
        name = self.words[0]
        return self._absolute(name) if "/" in name else name

    def _absolute(self, path: str) -> str:
        """Without `..`, since the folder that it climbs out of need not exist in the stage."""
        return os.path.normpath(self.folder / path)

    def _anchored(self, word: str, target: Path | None) -> str:
        """A word that names a file, made absolute; also if only the target has it, so that it is not found there."""
        option = match[0] if (match := _OPTION_WITH_VALUE.match(word)) else ""
        value = word.removeprefix(option)
        in_target = target is not None and is_file(target / value)
        return option + self._absolute(value) if in_target or is_file(self.folder / value) else word

    def _inner_words(self) -> Iterator[str]:
        """Its words, and those of a script in quotes, as after `sh -c`."""
        for word in self.words:
            yield _OPTION_WITH_VALUE.sub("", word, count=1)
            if " " in word:
                yield from _SHELL_WORD.findall(word)

    def _files(self) -> list[Path]:
        paths = dict.fromkeys(self.folder / word for word in self._inner_words())
        return [path for path in paths if is_file(path)]

    def _modules(self, target: Path | None) -> list[Path]:
        """What `python -m NAME` means in the user's folder, unless that is in the target."""
        if "-m" not in self.words[:-1] or (target and self.folder.resolve().is_relative_to(target.resolve())):
            return []
        name = self.words[self.words.index("-m") + 1].partition(".")[0]
        candidates = (self.folder / name, self.folder / f"{name}.py") if name.isidentifier() else ()
        return [path for path in candidates if exists(path)]


def find_user_program(name: str, target: Path | None = None) -> Path | None:
    """As their shell would find it, and only then beside our interpreter. Never from inside `target`."""
    return find_program(name, search=_user_folders(target))


def _user_folders(target: Path | None) -> list[str]:
    return [*search_path(avoid=target), *own_script_folders()]


def _with_what_runs_it(file: Path) -> tuple[Path, ...]:
    return footprint(file) if os.access(file, os.X_OK) else (file,)


def _is_python(file: Path) -> bool:
    """By its suffix, or by the interpreter on its first line, which follows the file itself in its footprint."""
    interpreters = _with_what_runs_it(file)[1:2]
    return file.suffix == ".py" or any(path.name.startswith("python") for path in interpreters)
