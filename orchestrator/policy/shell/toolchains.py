"""The table of programs, continued: compilers, package managers, formatters and test runners."""

from __future__ import annotations

from orchestrator.policy.shell.footprint import Change
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import ALL, FIRST, SECOND, Program
from orchestrator.policy.shell.programs import DOWNLOADS, EXECUTE, INSTALLS, NETWORK, SPAWN, WRITE
from orchestrator.policy.shell.wrappers import NODE, Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler

_FIXES = Program(EXECUTE, creates=".", change=Change.SOME, when="--fix --write", forwards=True)


def _change_dependencies(call: Call) -> None:
    """`npm install` rewrites package.json only when it is given a package."""
    named = any(not word.startswith("-") for word in call.arguments)
    Program(EXECUTE, NETWORK, WRITE, creates="package.json" * named, unless="-g --global --no-save --dry-run")(call)


def _archive_module(call: Call) -> None:
    action, *paths = call.arguments or [""]
    if action in ("-c", "--create"):
        call.writes(paths[:1])
    elif action in ("-e", "--extract"):
        call.writes(paths[1:2] or ["."], Change.SOME)


def _compile(call: Call) -> None:
    Program(EXECUTE, outputs="-o", clusters=False)(call)
    options = Options(call.arguments, "-o", clusters=False)
    sources = [word.rpartition("/")[2] for word in options.operands if word.endswith((".c", ".cc", ".cpp", ".rs"))]
    if sources and not options.has("-o -E -M -MM -fsyntax-only --out-dir"):
        suffix = ".o" if options.has("-c") else ".s" if options.has("-S") else ""
        named = suffix or call.name == "rustc"
        call.writes([source.rpartition(".")[0] + suffix for source in sources] if named else ["a.out"])


def _pytest(call: Call) -> None:
    Program(EXECUTE, values="-k -m -p -o -c -n", outputs="--junitxml --junit-xml --html --log-file")(call)
    reports = (report.partition(":") for report in Options(call.arguments, "--cov-report").values("--cov-report"))
    call.writes([path for kind, _, path in reports if not kind.startswith("term")])


def _pip_compile(call: Call) -> None:
    call.has_effect(EXECUTE, NETWORK)
    options = Options(call.arguments, "-o --output-file -P --upgrade-package --extra")
    beside = [word.removesuffix(".in") + ".txt" for word in options.operands if word.endswith(".in")]
    if not options.has("-n --dry-run -h --help --version"):
        call.writes(options.values("-o --output-file") or beside or ["requirements.txt"])


def _bun(call: Call) -> None:
    manages = call.arguments[:1] and call.arguments[0] in ("install", "i", "add", "remove", "rm", "init", "x")
    (_PACKAGE_MANAGER if manages else NODE)(call)


def _local_tool(name: str) -> Handler:
    return lambda call: call.shell.run_words([f"node_modules/.bin/{name}", *call.arguments], call.stdin)


_RUFF_VALUES = "--config --select --ignore --extend-select --exclude --line-length --target-version --output-format"
_UV_VALUES = "-p -w --python --with --from --extra --group --package --project --env-file --with-requirements"

_PYTHON: dict[str, Handler] = {
    "pytest py.test": _pytest,
    "ruff": Program(
        EXECUTE,
        values="--config",
        commands={
            "check": Program(
                values=_RUFF_VALUES,
                outputs="-o --output-file",
                operands=ALL,
                default=".",
                when="--fix --fix-only --add-noqa",
                unless="--diff --no-fix",
            ),
            "format": Program(values=_RUFF_VALUES, operands=ALL, default=".", unless="--check --diff"),
        },
    ),
    "black isort": Program(
        values="-l -t --line-length --target-version --config --exclude --profile --skip",
        operands=ALL,
        unless="-c --check --check-only --diff",
    ),
    "autopep8 yapf autoflake docformatter clang-format": Program(
        values="--max-line-length --style -style", operands=ALL, when="-i --in-place"
    ),
    "pyupgrade": Program(operands=ALL),
    "2to3 codespell": Program(values="-f -x -L", operands=ALL, default=".", when="-w --write --write-changes"),
    "zipfile tarfile": _archive_module,
    "json.tool": Program(values="--indent", operands=SECOND),
    "venv virtualenv": Program(EXECUTE, values="-p --python --prompt", operands=ALL),
    "http.server": Program(NETWORK, SPAWN),
    "pip": Program(
        EXECUTE,
        commands={"install uninstall": Program(EXECUTE, NETWORK, WRITE, outputs="-t --target"), "download": DOWNLOADS},
    ),
    "alembic": Program(
        EXECUTE,
        values="-c -n",
        commands={
            "init": Program(WRITE, values="-t", operands=FIRST, creates="alembic.ini"),
            "revision merge": Program(EXECUTE, creates=".", change=Change.SOME),
        },
    ),
    "ast-grep sg": Program(EXECUTE, creates=".", change=Change.SOME, when="-U --update-all"),
    "pip-compile": _pip_compile,
    "pipx": Program(EXECUTE, NETWORK, commands={"run": Wrapper(EXECUTE, NETWORK, values="--spec --python")}),
    "uvx": Wrapper(EXECUTE, NETWORK, values=_UV_VALUES),
    "uv": Program(
        EXECUTE,
        NETWORK,
        chdir="--directory",
        outputs="-o --output-file",
        commands={
            "run": Wrapper(EXECUTE, values=_UV_VALUES, chdir="--directory"),
            "add remove": Program(EXECUTE, NETWORK, creates="pyproject.toml uv.lock"),
            "lock": Program(NETWORK, creates="uv.lock", unless="--check --locked --dry-run"),
            "init": Program(WRITE, values="--python --name", operands=FIRST, default="pyproject.toml"),
        },
    ),
    "poetry pdm hatch pipenv": Program(
        EXECUTE,
        commands={
            "run": Wrapper(EXECUTE),
            "add remove": Program(EXECUTE, NETWORK, creates="pyproject.toml"),
            "install sync": INSTALLS,
            "update lock": Program(EXECUTE, NETWORK, creates=".", change=Change.SOME, unless="--check --dry-run"),
        },
    ),
    "coverage": Program(EXECUTE, outputs="-o", folders="-d --directory"),
}

_EDITS_PACKAGE = Program(EXECUTE, creates="package.json", unless="--dry-run")
_PACKAGE_MANAGER = Program(
    EXECUTE,
    values="--filter -F --workspace",
    chdir="--prefix -C --cwd",
    commands={
        "exec dlx x": Wrapper(EXECUTE, values="-p --package"),
        "install i add remove rm uninstall update up upgrade": _change_dependencies,
        "ci": INSTALLS,
        "publish": Program(EXECUTE, NETWORK),
        "init create": _EDITS_PACKAGE,
        "version": Program(EXECUTE, commands={"major minor patch prerelease": _EDITS_PACKAGE}),
        "pkg": Program(EXECUTE, commands={"set delete fix": _EDITS_PACKAGE}),
        "audit": Program(EXECUTE, NETWORK, commands={"fix": _EDITS_PACKAGE}),
        "run run-script lint": _FIXES,
        **{name: _local_tool(name) for name in ("prettier", "eslint", "stylelint", "biome", "tsc", "rimraf")},
    },
)

_JAVASCRIPT: dict[str, Handler] = {
    "npx bunx pnpx": Wrapper(EXECUTE, values="-p --package"),
    "npm pnpm yarn": _PACKAGE_MANAGER,
    "bun": _bun,
    "prettier": Program(values="--config --parser --ignore-path", operands=ALL, when="-w --write"),
    "eslint stylelint": Program(
        EXECUTE, values="-c -f --config --ext --format", outputs="-o", operands=ALL, default=".", when="--fix"
    ),
    "tsc": Program(EXECUTE, outputs="--outFile", folders="--outDir", creates="tsconfig.json", when="--init"),
}

_COMPILED: dict[str, Handler] = {
    "cc gcc g++ c++ clang clang++ rustc": _compile,
    "ld as": Program(EXECUTE, outputs="-o", clusters=False),
    "strip": Program(operands=ALL, outputs="-o", unless="-o"),
    "javac": Program(EXECUTE, folders="-d", clusters=False),
    "gofmt goimports shfmt": Program(values="-r -i", operands=ALL, when="-w --write"),
    "rustfmt": Program(values="--edition --config", operands=ALL, unless="--check"),
    "rubocop": Program(EXECUTE, values="-c --only", operands=ALL, default=".", when="-a -A --autocorrect"),
    "bundle": Program(EXECUTE, commands={"exec": Wrapper(EXECUTE), "install update": INSTALLS}),
    "go": Program(
        EXECUTE,
        chdir="-C",
        commands={
            "build test": Program(EXECUTE, outputs="-o -coverprofile", clusters=False),
            "fmt fix generate": Program(EXECUTE, creates=".", change=Change.SOME),
            "get": Program(NETWORK, creates="go.mod"),
            "mod": Program(NETWORK, commands={"init tidy edit": Program(NETWORK, creates="go.mod")}),
        },
    ),
    "cargo": Program(
        EXECUTE,
        commands={
            "fmt fix": Program(EXECUTE, creates=".", change=Change.SOME, unless="--check", forwards=True),
            "clippy": Program(EXECUTE, creates=".", change=Change.SOME, when="--fix"),
            "add remove": Program(NETWORK, creates="Cargo.toml", unless="--dry-run"),
            "update": Program(NETWORK, creates="Cargo.lock", unless="--dry-run"),
            "new init": Program(WRITE, values="--name", operands=FIRST, default="Cargo.toml"),
            "install publish": INSTALLS,
        },
    ),
}

HANDLERS = _PYTHON | _JAVASCRIPT | _COMPILED
