"""The script that starts one of our modules in a sandbox: `python -I -S launch.py LIBRARY... -- MODULE ARGUMENT...`.

It is run by its path, with nothing importable but the standard library. Our packages are loaded by their paths too:
under Landlock, the folder that holds a source checkout cannot be listed.
"""

import gc
import importlib.util
import runpy
import sys

_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def _load_package(name: str, parent: str) -> None:
    if spec := importlib.util.spec_from_file_location(name, f"{parent}/{name}/__init__.py"):
        sys.modules[name] = importlib.util.module_from_spec(spec)


def main() -> None:
    # Most workers are brief, and what their imports allocate lives to the end.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    separator = sys.argv.index("--")
    sys.path += sys.argv[1:separator]
    del sys.argv[: separator + 1]
    for name in ("sandbox", "workers"):
        _load_package(name, __file__.rsplit("/", 3)[0])
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    # Otherwise the interpreter would collect everything once more on its way out.
    gc.freeze()


if __name__ == "__main__":
    main()
