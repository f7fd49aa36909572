"""Programs whose writes take more than a row to work out. A pack names each of these under `code`."""

from __future__ import annotations

from orchestrator.policy.effects import Effect
from orchestrator.policy.packs import row_for, shipped
from orchestrator.policy.shell.footprint import WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import run_row
from orchestrator.policy.shell.state import nothing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Stream

NETWORK, EXECUTE = Effect.NETWORK, Effect.EXECUTE


def remove(call: Call) -> None:
    options = Options(call.arguments)
    if options.has("--help --version"):
        call.has_effect(Effect.READ)
        return
    call.has_effect(Effect.WRITE)
    call.discards(options.operands, WriteKind.REPLACE)


def copy_from_elsewhere(call: Call) -> None:
    """A `cp` between here and a container or a bucket, whose paths hold a colon."""
    call.has_effect(EXECUTE)
    options = Options(call.arguments, "-c -n --container --namespace --profile --region --exclude --include")
    *sources, target = options.operands or [""]
    if ":" not in target:
        names = [source.rpartition(":")[2].rstrip("/").rpartition("/")[2] for source in sources]
        call.writes([f"{target}/{name}" for name in names] if call.shell.is_folder(target) else [target])


def copy_from_bucket(call: Call) -> None:
    call.has_effect(NETWORK)
    copy_from_elsewhere(call)


def yq(call: Call) -> None:
    """The first operand is the expression, unless it is a subcommand."""
    arguments = [word for word in call.arguments if word not in ("e", "eval", "ea", "eval-all")]
    row = {"values": "-o -p -I", "operands": "after_first", "when": "-i --inplace --in-place"}
    run_row(call.within("", arguments), row)


def ssh_keygen(call: Call) -> None:
    call.has_effect(EXECUTE)
    options = Options(call.arguments, "-t -b -C -N -f -E")
    if not options.has("-l -y -e -F"):  # these read the file that -f names
        call.writes(options.values("-f"))


def prints_shell_setup(call: Call) -> Stream:
    """What `eval "$(ssh-agent)"` runs only sets the shell up, as a sourced file would."""
    call.has_effect(EXECUTE)
    return nothing


def archive_module(call: Call) -> None:
    action, *paths = call.arguments or [""]
    if action in ("-c", "--create"):
        call.writes(paths[:1])
    elif action in ("-e", "--extract"):
        call.writes(paths[1:2] or ["."], WriteKind.SOME)


def compile_source(call: Call) -> None:
    run_row(call, {"effects": "execute", "outputs": "-o", "clusters": False})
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


def javac(call: Call) -> None:
    run_row(call, {"effects": "execute", "folders": "-d", "clusters": False})
    if "-d" not in call.arguments:
        call.writes([word.removesuffix(".java") + ".class" for word in call.arguments if word.endswith(".java")])


def go_rewrite(call: Call) -> None:
    """`go fmt ./pkg/...` and its like."""
    call.has_effect(EXECUTE)
    packages = [word.removesuffix("/...") for word in call.arguments if word.startswith("./")]
    call.writes(packages or ["."], WriteKind.SOME)


def deno_eval(call: Call) -> None:
    call.runs_inline(" ".join(call.arguments))


def pytest(call: Call) -> None:
    outputs = "--junitxml --junit-xml --html --log-file"
    run_row(call, {"effects": "execute", "values": "-k -m -p -o -c -n", "outputs": outputs})
    reports = (report.partition(":") for report in Options(call.arguments, "--cov-report").values("--cov-report"))
    call.writes([path for kind, _, path in reports if not kind.startswith("term")])


def pip_compile(call: Call) -> None:
    call.has_effect(EXECUTE, NETWORK)
    options = Options(call.arguments, "-o --output-file -P --upgrade-package --extra")
    beside = [word.removesuffix(".in") + ".txt" for word in options.operands if word.endswith(".in")]
    if not options.has("-n --dry-run -h --help --version"):
        call.writes(options.values("-o --output-file") or beside or ["requirements.txt"])


def bun(call: Call) -> None:
    manages = call.arguments[:1] and call.arguments[0] in ("install", "i", "add", "remove", "rm", "init", "x")
    run_row(call, row_for("npm" if manages else "node", shipped("javascript")["programs"]) or {})
