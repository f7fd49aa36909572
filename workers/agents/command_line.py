"""The user's command line, made to mean in a stage what it meant in the user's folder.

It runs in the tree under review, where a relative path or a Python import would otherwise find the target's files.
"""

import contextlib
import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from sandbox.errors import UsageError
from sandbox.files import MEBIBYTE
from sandbox.programs import find_program, footprint, own_script_folders, search_path

_OPTION_WITH_VALUE = re.compile(r"--?[\w-]+=")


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
        name = self.words[0]
        return _program(self._absolute(name) if "/" in name else name, target)

    def argv(self, target: Path | None = None) -> list[str]:
        program = self.program(target) or self.words[0]
        return [os.fspath(program), *(self._anchored(word, target) for word in self.words[1:])]

    def from_anywhere(self) -> str:
        """The same command for a run that is resumed in another folder."""
        name = self.words[0]
        program = self._absolute(name) if "/" in name else name
        return shlex.join([program, *self.argv()[1:]])

    def mounts(self, target: Path) -> list[Path]:
        """The files that it names, and the programs, such as the one after `env` or `timeout`."""
        bare = (word for word in self._inner_words() if re.fullmatch(r"\w[\w.+-]{0,60}", word))
        programs = filter(None, (_program(word, target) for word in bare))
        files = [*self._files(), *programs]
        return [*self._modules(target), *(path for file in files for path in _with_what_runs_it(file))]

    def environment(self, target: Path, scratch: Path) -> dict[str, str]:
        """Python loses the working folder from its path. That costs a script its own folder, which is put back.

        A module is linked into `scratch`, since under Landlock the user's folder cannot be listed.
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
        return any(_is_file(self.folder / word) and (self.folder / word).samefile(script) for word in named)

    def _absolute(self, path: str) -> str:
        """Without `..`, since the folder that it climbs out of need not exist in the stage."""
        return os.path.normpath(self.folder / path)

    def _anchored(self, word: str, target: Path | None) -> str:
        option = match[0] if (match := _OPTION_WITH_VALUE.match(word)) else ""
        value = word.removeprefix(option)
        in_target = target is not None and _is_file(target / value)
        return option + self._absolute(value) if in_target or _is_file(self.folder / value) else word

    def _inner_words(self) -> Iterator[str]:
        """Its words, and those of a script in quotes, as after `sh -c`."""
        for word in self.words:
            yield _OPTION_WITH_VALUE.sub("", word, count=1)
            yield from re.findall(r"""[^\s"'();|&<>=,]+""", word) if " " in word else ()

    def _files(self) -> list[Path]:
        paths = dict.fromkeys(self.folder / word for word in self._inner_words())
        return [path for path in paths if _is_file(path)]

    def _modules(self, target: Path | None) -> list[Path]:
        """What `python -m NAME` means in the user's folder, unless that is in the target."""
        if "-m" not in self.words[:-1] or (target and self.folder.resolve().is_relative_to(target.resolve())):
            return []
        name = self.words[self.words.index("-m") + 1].partition(".")[0]
        candidates = (self.folder / name, self.folder / f"{name}.py") if name.isidentifier() else ()
        return [path for path in candidates if os.path.exists(path)]  # noqa: PTH110 - never raises


def file_digest(file: Path) -> str:
    """Of the content; for a large program, of its size and time."""
    try:
        status = file.stat()
        large = status.st_size > MEBIBYTE
        return f"{status.st_size}:{status.st_mtime_ns}" if large else hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return ""


def _program(name: str, target: Path | None) -> Path | None:
    return find_program(name, search=[*search_path(avoid=target), *own_script_folders()])


def _is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, this takes a word that is too long for a name."""
    return os.path.isfile(path)  # noqa: PTH113


def _with_what_runs_it(file: Path) -> tuple[Path, ...]:
    return footprint(file) if os.access(file, os.X_OK) else (file,)


def _is_python(file: Path) -> bool:
    return file.suffix == ".py" or any(path.name.startswith("python") for path in _with_what_runs_it(file)[1:2])
