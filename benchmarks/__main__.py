"""Runs every benchmark beside its peer, and prints one table. It exits with 1 if a figure is out of reach.

    python -m benchmarks --tree Django-5.1 --bandit venv/bin/bandit
    python -m benchmarks --only startup,supervision

A benchmark whose data or peer is not given is left out, and named at the end.
"""

import argparse
import importlib
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.figures import Figure, print_table


class Benchmark(NamedTuple):
    module: str
    options: Sequence[str] = ()
    """Passed in this order to the function of its module that yields the figures."""
    function: str = "figures"


BENCHMARKS = {
    "startup": Benchmark("startup"),
    "supervision": Benchmark("supervision"),
    "audit": Benchmark("audit_speed", ["tree", "bandit"]),
    "edit": Benchmark("audit_speed", ["tree"], "edit_figures"),
    "typescript-edit": Benchmark("audit_speed", ["typescript"], "typescript_figures"),
    "semgrep": Benchmark("peers", ["applications", "semgrep", "semgrep_rules"], "speed_figures"),
    "large-tree": Benchmark("audit_speed", ["tree"], "scale_figures"),
    "scaling": Benchmark("scaling"),
    "change": Benchmark("change", ["tree"], "speed_figures"),
    "replay": Benchmark("change", ["histories"], "replay_figures"),
    "guided": Benchmark("guided"),
    "sweep": Benchmark("sweep"),
    "panel": Benchmark("panel", ["kuang"]),
    "batch": Benchmark("batch", ["repositories"]),
    "merge": Benchmark("ledger_scale"),
    "merge-speed": Benchmark("ledger_scale", ["released"], "release_figures"),
    "stored-runs": Benchmark("stored_runs"),
    "hooks": Benchmark("hooks"),
    "detection": Benchmark("detection", ["labels", "apps"]),
    "noise": Benchmark("detection", ["mature"], "noise_figures"),
    "vulnerabilities": Benchmark("vulnerabilities", ["cases", "versions", "clones"], "case_figures"),
    "peers": Benchmark("peers", ["cases", "versions", "clones", "semgrep", "semgrep_rules", "bandit"], "case_figures"),
    "owasp": Benchmark("vulnerabilities", ["owasp"], "owasp_figures"),
    "advisories": Benchmark("advisories", ["advisories", "osv_scanner", "projects"]),
    "advisory-speed": Benchmark("advisories", ["advisories", "osv_scanner"], "speed_figures"),
    "duplicates": Benchmark("duplicates", ["duplicates"]),
    "ensemble": Benchmark("ensemble", ["labels", "scans"]),
    # Last, because it makes this process the parent of every orphan.
    "chaos": Benchmark("chaos", ["kills"]),
}


def _names(text: str) -> list[str]:
    if unknown := [name for name in text.split(",") if name not in BENCHMARKS]:
        raise argparse.ArgumentTypeError(f"no benchmark is named {unknown[0]!r}; choose from {', '.join(BENCHMARKS)}")
    return text.split(",")


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def _program(text: str) -> str:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program that can be run")
    return str(Path(found).absolute())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--only", type=_names, metavar="NAME,...", help=", ".join(BENCHMARKS))
    add("--tree", type=_existing, metavar="DIR", help="a large Python project, such as the Django sdist")
    add("--typescript", type=_existing, metavar="DIR", help="a TypeScript application of about 80,000 lines")
    add("--histories", type=_existing, metavar="DIR", nargs="+", help="repositories whose last commits are replayed")
    add("--bandit", type=_program, metavar="PROGRAM")
    add("--semgrep", type=_program, metavar="PROGRAM")
    add("--semgrep-rules", type=_existing, metavar="DIR", help="a checkout of semgrep/semgrep-rules")
    add("--applications", type=_existing, metavar="DIR", nargs="+", help="to audit beside Semgrep")
    add("--kuang", type=_program, metavar="PROGRAM")
    add("--released", type=_program, metavar="PROGRAM", help="orchestrate 0.1.0")
    add("--osv-scanner", type=_program, metavar="PROGRAM")
    add("--advisories", type=_existing, metavar="DIR", help="holds Go/all.zip, and any other ecosystem's")
    add("--projects", type=_existing, metavar="DIR", nargs="+", help="projects with lock files")
    add("--labels", type=_existing, metavar="FILE", help="the labels of the vulnerable applications")
    add("--apps", type=_existing, metavar="DIR", help="one checkout for each application in the labels")
    add("--mature", type=_existing, metavar="DIR", nargs="+", help="projects in which little should be reported")
    add("--cases", type=_existing, metavar="FILE", help="labelled vulnerabilities in real projects")
    add("--versions", type=Path, metavar="DIR", help="where their versions are unpacked")
    add("--clones", type=_existing, metavar="DIR", default=Path(), help="their repositories, each named OWNER+NAME")
    add("--owasp", type=_existing, metavar="DIR", nargs="+", help="checkouts of OWASP Benchmarks")
    add("--duplicates", type=_existing, metavar="FILE", nargs="+", help="findings labelled with their groups")
    add("--scans", type=_existing, metavar="DIR", help="several models' findings on the labelled applications")
    add("--repositories", type=int, metavar="N", default=20, help="in the batch (default: 20)")
    add("--kills", type=int, metavar="N", default=12, help="in the chaos run (default: 12)")
    return parser


def _figures(name: str, options: argparse.Namespace) -> Iterator[Figure]:
    """A benchmark that fails must not cost the figures of the others."""
    module, wanted, function = BENCHMARKS[name]
    measure = getattr(importlib.import_module(f"benchmarks.{module}"), function)
    try:
        yield from measure(*(getattr(options, option) for option in wanted))
    except SystemExit as failure:
        yield Figure(f"Failures of `{name}`", 1, basis=" ".join(str(failure).split()), at_most=0)


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    chosen = [name for name in BENCHMARKS if name in (options.only or BENCHMARKS)]
    lacking = {
        name: f"{name} needs {' and '.join(flags)}"
        for name in chosen
        if (
            flags := [
                f"--{option.replace('_', '-')}"
                for option in BENCHMARKS[name].options
                if getattr(options, option) is None
            ]
        )
    }
    if lacking and options.only:
        parser.error("; ".join(lacking.values()))
    reached = print_table(figure for name in chosen if name not in lacking for figure in _figures(name, options))
    if lacking:
        print(f"Left out: {'; '.join(lacking.values())}.", file=sys.stderr)
    return 0 if reached else 1


if __name__ == "__main__":
    sys.exit(main())
