"""The table of development tools: compilers, package managers, formatters and test runners."""

from __future__ import annotations

from orchestrator.policy.shell.footprint import WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import ALL, FIRST, SECOND, Program
from orchestrator.policy.shell.utilities import DOWNLOADS, EXECUTE, INSTALLS, NETWORK, SPAWN, WRITE, prints_shell_setup
from orchestrator.policy.shell.wrappers import NODE, Interpreter, Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler

_FIXES = Program(EXECUTE, creates=".", change=WriteKind.SOME, when="--fix --write", forwards=True)
_FORMATS = Program(
    EXECUTE,
    values="-l -o --config --line-length",
    operands=ALL,
    default=".",
    unless="-n -o --check --check-formatted --verify-no-changes --dry-run --lint",
)
_SCAFFOLDS = Program(EXECUTE, creates=".", change=WriteKind.SOME, unless="--dry-run --pretend")


def _archive_module(call: Call) -> None:
    action, *paths = call.arguments or [""]
    if action in ("-c", "--create"):
        call.writes(paths[:1])
    elif action in ("-e", "--extract"):
        call.writes(paths[1:2] or ["."], WriteKind.SOME)


def _compile(call: Call) -> None:
    Program(EXECUTE, outputs="-o", clusters=False)(call)
    options = Options(call.arguments, "-o", clusters=False)
    sources = [word for word in options.operands if word.endswith((".c", ".cc", ".cpp", ".rs"))]
    stems = [source.rpartition("/")[2].rpartition(".")[0] for source in sources]
    if not sources or options.has("-o -E -M -MM -fsyntax-only --out-dir"):
        return
    if options.has("-c"):
        call.writes([f"{stem}.o" for stem in stems])
    elif options.has("-S"):
        call.writes([f"{stem}.s" for stem in stems])
    else:
        call.writes(stems if call.name == "rustc" else ["a.out"])


def _javac(call: Call) -> None:
    Program(EXECUTE, folders="-d", clusters=False)(call)
    if "-d" not in call.arguments:
        call.writes([word.removesuffix(".java") + ".class" for word in call.arguments if word.endswith(".java")])


def _jar(call: Call) -> None:
    call.has_effect(EXECUTE)
    call.runs(["tar", *call.arguments])  # it takes the same letters


def _go_rewrite(call: Call) -> None:
    """`go fmt ./pkg/...` and its like."""
    call.has_effect(EXECUTE)
    packages = [word.removesuffix("/...") for word in call.arguments if word.startswith("./")]
    call.writes(packages or ["."], WriteKind.SOME)


def _deno_eval(call: Call) -> None:
    call.runs_inline(" ".join(call.arguments))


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
    return lambda call: call.runs([f"node_modules/.bin/{name}", *call.arguments])


# A formatter changes its operands, so each option that takes a value must be listed, or the value would count as one.
_RUFF_VALUES = (
    "--config --select --ignore --extend-select --extend-ignore --fixable --unfixable --exclude --extend-exclude "
    "--per-file-ignores --line-length --target-version --output-format --stdin-filename --cache-dir --range"
)
_BLACK_VALUES = (
    "-l -t -W --line-length --target-version --config --include --exclude --extend-exclude --force-exclude "
    "--line-ranges --required-version --stdin-filename --workers"
)
_ISORT_VALUES = (
    "-l -w -m -p -o -s -a -j --line-length --line-width --multi-line --profile --project --thirdparty --skip "
    "--skip-glob --extend-skip --add-import --sp --settings-path --settings-file --src --py --jobs"
)
_PRETTIER_VALUES = (
    "--config --parser --plugin --ignore-path --log-level --loglevel --print-width --tab-width --trailing-comma "
    "--end-of-line --arrow-parens --prose-wrap --quote-props --cache-location"
)
_ESLINT_VALUES = (
    "-c -f --config --ext --format --max-warnings --rule --plugin --parser --parser-options --env --global "
    "--ignore-path --ignore-pattern --fix-type --cache-location"
)
_UV_VALUES = "-p -w --python --with --from --extra --group --package --project --env-file --with-requirements"
_NPM_VALUES = "-w --workspace -F --filter --registry --omit --include --loglevel --cache --tag"

_UV_TOOL = Wrapper(EXECUTE, NETWORK, values=_UV_VALUES)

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
    "black": Program(values=_BLACK_VALUES, operands=ALL, unless="-c --code --check --diff"),
    "isort": Program(values=_ISORT_VALUES, operands=ALL, unless="-c --check --check-only --diff", clusters=False),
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
            "revision merge": Program(EXECUTE, creates=".", change=WriteKind.SOME),
        },
    ),
    "ast-grep sg": Program(EXECUTE, creates=".", change=WriteKind.SOME, when="-U --update-all"),
    "pip-compile": _pip_compile,
    "pipx": Program(EXECUTE, NETWORK, commands={"run": Wrapper(EXECUTE, NETWORK, values="--spec --python")}),
    "uvx": _UV_TOOL,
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
            "tool": Program(EXECUTE, NETWORK, commands={"run": _UV_TOOL}),
            "venv": Program(EXECUTE, values="-p --python --prompt", operands=FIRST),
            "version": Program(EXECUTE, creates="pyproject.toml", when="--bump", unless="--dry-run"),
            "python": Program(EXECUTE, NETWORK, commands={"pin": Program(EXECUTE, edits=".python-version")}),
        },
    ),
    "poetry pdm hatch": Program(
        EXECUTE,
        commands={
            "run": Wrapper(EXECUTE),
            "add remove": Program(EXECUTE, NETWORK, creates="pyproject.toml"),
            "install sync": INSTALLS,
            "update lock": Program(EXECUTE, NETWORK, creates=".", change=WriteKind.SOME, unless="--check --dry-run"),
            "init": Program(EXECUTE, creates="pyproject.toml"),
            "new": Program(EXECUTE, values="--name", operands=FIRST),
            "version": Program(EXECUTE, edits="pyproject.toml", unless="--dry-run"),
            "export": Program(EXECUTE, outputs="-o --output"),
        },
    ),
    "pipenv": Program(
        EXECUTE,
        commands={
            "run": Wrapper(EXECUTE),
            "install uninstall sync": Program(EXECUTE, NETWORK, WRITE, edits="Pipfile"),
            "update lock": Program(EXECUTE, NETWORK, creates="Pipfile.lock"),
        },
    ),
    "conda mamba micromamba": Program(
        EXECUTE,
        NETWORK,
        WRITE,
        commands={
            "run": Wrapper(EXECUTE, values="-n -p --name --prefix", chdir="--cwd"),
            "shell shell.bash shell.zsh": prints_shell_setup,
        },
    ),
    "coverage": Program(
        EXECUTE,
        outputs="-o",
        folders="-d --directory",
        commands={"run": Interpreter("", values="--source --include --omit --rcfile --data-file", module="-m")},
    ),
    "sphinx-build": Program(EXECUTE, values="-b -c -d -D -j -t -M", operands=SECOND, change=WriteKind.SOME),
}

_RUNS_PACKAGE = Wrapper(EXECUTE, values="-p --package", script="-c --call")
_EDITS_PACKAGE = Program(EXECUTE, creates="package.json", unless="--dry-run")
_PACKAGE_MANAGER = Program(
    EXECUTE,
    values=_NPM_VALUES,
    chdir="--prefix -C --cwd",
    commands={
        "exec dlx x": _RUNS_PACKAGE,
        "install i add remove rm uninstall update up upgrade": Program(
            EXECUTE, NETWORK, WRITE, values=_NPM_VALUES, edits="package.json", unless="-g --global --no-save --dry-run"
        ),
        "ci": INSTALLS,
        "publish": Program(EXECUTE, NETWORK),
        "init create": _EDITS_PACKAGE,
        "version": Program(EXECUTE, edits="package.json", unless="--dry-run"),
        "pkg": Program(EXECUTE, commands={"set delete fix": _EDITS_PACKAGE}),
        "audit": Program(EXECUTE, NETWORK, commands={"fix": _EDITS_PACKAGE}),
        "run run-script lint": _FIXES,
        **{name: _local_tool(name) for name in ("prettier", "eslint", "stylelint", "biome", "tsc", "rimraf")},
    },
)

_JAVASCRIPT: dict[str, Handler] = {
    "npx bunx pnpx": _RUNS_PACKAGE,
    "npm pnpm yarn": _PACKAGE_MANAGER,
    "bun": _bun,
    "deno": Program(EXECUTE, commands={"eval": _deno_eval, "fmt": _FORMATS, "lint": _FIXES}),
    "prettier": Program(values=_PRETTIER_VALUES, operands=ALL, when="-w --write"),
    "eslint stylelint": Program(EXECUTE, values=_ESLINT_VALUES, outputs="-o", operands=ALL, default=".", when="--fix"),
    "tsc": Program(EXECUTE, outputs="--outFile", folders="--outDir", creates="tsconfig.json", when="--init"),
}

_OTHER_LANGUAGES: dict[str, Handler] = {
    "cc gcc g++ c++ clang clang++ rustc": _compile,
    "ld as": Program(EXECUTE, outputs="-o", clusters=False),
    "strip": Program(operands=ALL, outputs="-o", unless="-o"),
    "javac": _javac,
    "jar": _jar,
    "cmake": Program(EXECUTE, values="-S -G -D", folders="-B"),
    "stylua swiftformat": _FORMATS,
    "dart mix taplo zig": Program(EXECUTE, commands={"fmt format": _FORMATS}),
    "dotnet": Program(EXECUTE, outputs="-o --output", commands={"format": _FORMATS, "new add remove": _SCAFFOLDS}),
    "rails ng": Program(EXECUTE, commands={"new generate g destroy": _SCAFFOLDS}),
    "composer": Program(EXECUTE, commands={"require remove": Program(EXECUTE, NETWORK, creates="composer.json")}),
    "gofmt goimports shfmt": Program(values="-r -i", operands=ALL, when="-w --write"),
    "rustfmt": Program(values="--edition --config", operands=ALL, unless="--check"),
    "rubocop": Program(EXECUTE, values="-c --only", operands=ALL, default=".", when="-a -A --autocorrect"),
    "bundle": Program(
        EXECUTE,
        commands={
            "exec": Wrapper(EXECUTE),
            "install update": INSTALLS,
            "add remove": Program(EXECUTE, NETWORK, creates="Gemfile"),
        },
    ),
    "go": Program(
        EXECUTE,
        chdir="-C",
        commands={
            "build test": Program(EXECUTE, outputs="-o -coverprofile", clusters=False),
            "fmt fix generate": _go_rewrite,
            "get": Program(NETWORK, creates="go.mod"),
            "mod": Program(
                NETWORK,
                commands={
                    "init tidy edit": Program(NETWORK, creates="go.mod"),
                    "vendor": Program(NETWORK, creates="vendor"),
                },
            ),
            "work": Program(EXECUTE, commands={"init use edit": Program(creates="go.work")}),
        },
    ),
    "cargo": Program(
        EXECUTE,
        commands={
            "fmt fix": Program(EXECUTE, creates=".", change=WriteKind.SOME, unless="--check", forwards=True),
            "clippy": Program(EXECUTE, creates=".", change=WriteKind.SOME, when="--fix"),
            "add remove": Program(NETWORK, creates="Cargo.toml", unless="--dry-run"),
            "update generate-lockfile": Program(NETWORK, creates="Cargo.lock", unless="--dry-run"),
            "new init": Program(WRITE, values="--name", operands=FIRST, default="Cargo.toml"),
            "install publish": INSTALLS,
        },
    ),
}

HANDLERS = _PYTHON | _JAVASCRIPT | _OTHER_LANGUAGES
