"""The table of programs. One that is missing counts as `execute`; `Program` explains the columns."""

from __future__ import annotations

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import Change
from orchestrator.policy.shell.program import AFTER_FIRST, ALL, FIRST, LAST, SECOND, Program
from orchestrator.policy.shell.wrappers import Wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler

WRITE, NETWORK, EXECUTE = Effect.WRITE, Effect.NETWORK, Effect.EXECUTE
SPAWN, DESTRUCTIVE = Effect.SPAWN, Effect.DESTRUCTIVE

_READS = Program()
_INSTALLS = Program(EXECUTE, NETWORK, WRITE)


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


_SYSTEM: dict[str, Handler] = {
    ": true false test [ } exit return break continue wait shopt umask ulimit jobs type help times "
    "dirs sleep seq yes expr id whoami groups who w uname arch nproc uptime free df du ps pgrep pstree lsof ss "
    "netstat printenv locale tty getconf getent cal stat readlink realpath whereis head tail tac nl wc cut paste "
    "join comm tr fold fmt pr column expand unexpand rev od hexdump strings cmp diff diff3 zgrep "
    "ag ack jq cksum sum md5 md5sum sha1sum sha256sum sha512sum b2sum shasum base32 zcat bzcat xzcat zipinfo more "
    "bat numfmt tsort bc nm objdump readelf size clear tput lscpu lsblk vmstat top cloc tokei shellcheck": _READS,
    "man": Program(also={"-P --pager -H --html": EXECUTE}),
    "date": Program(values="-d -r -f -I", also={"-s --set": DESTRUCTIVE}),
    "file": Program(also={"-C --compile": WRITE}),
    "less": Program(outputs="-o -O --log-file"),
    "sort": Program(values="-k -t -S -T", outputs="-o --output", also={"--compress-program": EXECUTE}),
    "shuf": Program(values="-n -i", outputs="-o --output"),
    "tree": Program(values="-L -I -P", outputs="-o"),
    "base64": Program(values="-w", outputs="-o --output"),
    "iconv": Program(values="-f -t", outputs="-o --output"),
    "uniq": Program(values="-f -s -w", operands=SECOND),
    "xxd": Program(values="-c -g -l -s -o -n -cols -len -seek", operands=SECOND, clusters=False),
    "tee sponge": Program(operands=ALL),
    "touch": Program(WRITE, values="-d -r -t --date --reference", operands=ALL),
    "truncate": Program(DESTRUCTIVE, values="-s -r --size --reference", operands=ALL),
    "fallocate": Program(WRITE, values="-l -o --length --offset", operands=ALL),
    "mkdir": Program(WRITE, values="-m --mode", operands=ALL, change=Change.MAKE_FOLDER),
    "mkfifo": Program(WRITE, values="-m --mode", operands=ALL),
    "rm unlink trash rimraf": Program(DESTRUCTIVE, operands=ALL, change=Change.REPLACE),
    "rmdir": Program(WRITE, operands=ALL, change=Change.REPLACE),
    "shred": Program(DESTRUCTIVE, values="-n -s", operands=ALL),
    "chown chgrp chattr": Program(WRITE, operands=AFTER_FIRST),
    "rename": Program(EXECUTE, operands=AFTER_FIRST, change=Change.REPLACE, unless="-n --no-act"),
    "dos2unix unix2dos": Program(operands=ALL, unless="-i --info"),
    "ed ex vi vim nvim nano emacs": Program(EXECUTE, values="-c -u -S -p --cmd --eval", operands=ALL, unless="-R"),
    "sd": Program(values="-f -n", operands=slice(2, None), unless="-p --preview"),
    "yq": Program(values="-o -p -I", operands=LAST, when="-i --inplace --in-place"),
    "zip": Program(WRITE, values="-x -i -P", operands=FIRST, also={"-m --move": DESTRUCTIVE}, unless="-sf"),
    "ar": Program(EXECUTE, commands={"r rc rcs cr crs cru q d": Program(WRITE, operands=FIRST)}),
    "7z 7za": Program(
        EXECUTE,
        commands={
            "l t": _READS,
            "a u d": Program(WRITE, operands=FIRST),
            "x e": Program(WRITE, chdir="-o", creates=".", change=Change.SOME),
        },
    ),
    "openssl": Program(EXECUTE, outputs="-out -keyout", clusters=False),
    "ssh-keygen": Program(EXECUTE, values="-t -b -C -N", outputs="-f"),
    "script": Program(EXECUTE, SPAWN, values="-c", operands=FIRST, default="typescript"),
    "kill pkill killall reboot shutdown halt poweroff mkfs mkfs.ext4 fdisk wipefs": Program(DESTRUCTIVE),
    "tmux screen at crontab systemctl service launchctl open xdg-open disown": Program(EXECUTE, SPAWN),
    "ping dig host nslookup traceroute whois": Program(NETWORK),
    "ssh sftp nc ncat socat telnet ftp http gh glab aws gcloud az psql mysql redis-cli": Program(NETWORK, EXECUTE),
    "apt apt-get dnf yum apk brew gem conda mamba micromamba": _INSTALLS,
    "docker podman": Program(
        EXECUTE,
        commands={
            "run start compose": Program(EXECUTE, SPAWN, NETWORK),
            "pull push login": Program(NETWORK, WRITE),
            "rm rmi kill": Program(DESTRUCTIVE),
        },
    ),
    "kubectl terraform tofu": Program(
        NETWORK,
        EXECUTE,
        commands={
            "delete destroy": Program(NETWORK, DESTRUCTIVE),
            "fmt": Program(operands=ALL, default=".", unless="-check"),
        },
    ),
}

_RUFF_VALUES = "--config --select --ignore --extend-select --exclude --line-length --target-version --output-format"
_UV_VALUES = "-p -w --python --with --from --extra --group --package --project --env-file --with-requirements"

_PYTHON: dict[str, Handler] = {
    "pytest py.test": Program(EXECUTE, values="-k -m -p -o -c -n", outputs="--junitxml --junit-xml --html --log-file"),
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
    "pip": Program(EXECUTE, commands={"install uninstall download": _INSTALLS}),
    "pip-compile": Program(EXECUTE, NETWORK, outputs="-o --output-file"),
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
            "install sync update lock": _INSTALLS,
        },
    ),
    "coverage": Program(EXECUTE, outputs="-o", folders="-d --directory"),
}

_JAVASCRIPT: dict[str, Handler] = {
    "npx bunx pnpx": Wrapper(EXECUTE, values="-p --package"),
    "npm pnpm yarn": Program(
        EXECUTE,
        chdir="--prefix -C --cwd",
        commands={
            "exec dlx": Wrapper(EXECUTE, values="-p --package"),
            "install i add remove rm uninstall": _change_dependencies,
            "ci update": _INSTALLS,
            "publish": Program(EXECUTE, NETWORK),
            "init": Program(EXECUTE, creates="package.json"),
        },
    ),
    "prettier": Program(values="--config --parser --ignore-path", operands=ALL, when="-w --write"),
    "eslint stylelint": Program(
        EXECUTE, values="-c -f --config --ext --format", outputs="-o", operands=ALL, default=".", when="--fix"
    ),
    "tsc": Program(EXECUTE, outputs="--outFile", folders="--outDir"),
}

_COMPILED: dict[str, Handler] = {
    "cc gcc g++ c++ clang clang++ rustc ld as": Program(EXECUTE, outputs="-o", clusters=False),
    "strip": Program(operands=ALL, outputs="-o", unless="-o"),
    "javac": Program(EXECUTE, folders="-d", clusters=False),
    "gofmt goimports shfmt": Program(values="-r -i", operands=ALL, when="-w --write"),
    "rustfmt": Program(values="--edition --config", operands=ALL, unless="--check"),
    "rubocop": Program(EXECUTE, values="-c --only", operands=ALL, default=".", when="-a -A --autocorrect"),
    "bundle": Program(EXECUTE, commands={"exec": Wrapper(EXECUTE), "install update": _INSTALLS}),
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
            "fmt fix": Program(EXECUTE, creates=".", change=Change.SOME, unless="--check"),
            "clippy": Program(EXECUTE, creates=".", change=Change.SOME, when="--fix"),
            "add remove": Program(NETWORK, creates="Cargo.toml", unless="--dry-run"),
            "update": Program(NETWORK, creates="Cargo.lock", unless="--dry-run"),
            "new init": Program(WRITE, values="--name", operands=FIRST, default="Cargo.toml"),
            "install publish": _INSTALLS,
        },
    ),
}

HANDLERS = _SYSTEM | _PYTHON | _JAVASCRIPT | _COMPILED
