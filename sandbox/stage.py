"""Stages: the throwaway folders in which jobs run, and the sweep for those that a crash left behind."""

import contextlib
import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self

from attrs import frozen

from sandbox.locks import try_lock


@frozen
class Stage:
    root: Path

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def work(self) -> Path:
        """For what the job writes, and for the configuration that we hand to its tool."""
        return self.root / "work"


class ScratchFolder:
    """One process's stages. The kernel drops the lock on the folder when the process dies, which marks it as litter."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._numbers = itertools.count()
        self._spares: list[Stage] = []

    def __enter__(self) -> Self:
        self._parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        sweep(self._parent)
        while True:
            self.root = Path(tempfile.mkdtemp(prefix="", dir=self._parent))
            # Another process's sweep may take the folder before we hold it.
            if (lock := try_lock(self.root)) is not None:
                self._lock = lock
                return self

    def __exit__(self, *_: object) -> None:
        remove_tree(self.root)
        os.close(self._lock)

    def new_stage(self) -> Stage:
        spare = self._spares.pop() if self._spares else None
        return spare if spare and spare.work.is_dir() else self._make_stage()

    def replace(self, stage: Stage) -> None:
        """Remove a used stage, and make a new one so that a later job need not wait. Any thread may call this."""
        remove_tree(stage.root)
        # If the disk is full, `new_stage` will say so.
        with contextlib.suppress(OSError):
            self._spares.append(self._make_stage())

    def _make_stage(self) -> Stage:
        stage = Stage(self.root / str(next(self._numbers)))
        for folder in (stage.root, stage.home, stage.tmp, stage.work):
            # With its parents, in case somebody has cleaned up under a live run.
            folder.mkdir(parents=True)
        return stage


def sweep(parent: Path) -> int:
    """Remove the scratch folders whose process is gone, and count them."""
    swept = 0
    for scratch in parent.iterdir() if parent.is_dir() else ():
        if (lock := try_lock(scratch)) is not None:
            remove_tree(scratch)
            os.close(lock)
            swept += 1
    return swept


def remove_tree(root: Path) -> None:
    """Remove a folder even if a worker took the permissions away from parts of it, or nested it without end."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(root, ignore_errors=True)
    if root.exists():
        for argv in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*argv, "--", root], env={"PATH": os.defpath}, stderr=subprocess.DEVNULL, check=False)
