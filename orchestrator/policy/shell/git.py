"""git. Its bookkeeping inside `.git` is a write with no path; only changes to the working tree name one."""

from __future__ import annotations

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.editors import apply_patch
from orchestrator.policy.shell.files import move
from orchestrator.policy.shell.footprint import UNKNOWN, Change
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import FIRST, Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

READ, WRITE, NETWORK = Effect.READ, Effect.WRITE, Effect.NETWORK
EXECUTE, DESTRUCTIVE = Effect.EXECUTE, Effect.DESTRUCTIVE

_HARMLESS_SETTINGS = ("user.", "color.", "advice.", "core.quotepath", "core.pager=cat", "safe.", "log.", "init.")


def _git(call: Call) -> Stream | None:
    options = Options(call.arguments, "-C -c --git-dir --work-tree --namespace", leading=True)
    if options.has("--exec-path --config-env") or not all(
        setting.lower().startswith(_HARMLESS_SETTINGS) for setting in options.values("-c")
    ):
        call.has_effect(EXECUTE)
    name, *arguments = options.operands or ["help"]
    for folder in ("", *options.values("-C --work-tree")):
        call = call.within(folder, arguments)
    if UNKNOWN in name or any(setting.startswith("alias.") for setting in options.values("-c")):
        call.runs_inline(" ".join(call.arguments))
    handler = next((handler for names, handler in _COMMANDS.items() if name in names.split()), Program(EXECUTE))
    return None if arguments in (["--help"], ["-h"]) else handler(call)


def _top(call: Call) -> str:
    return UNKNOWN if UNKNOWN in call.shell.cwd else call.shell.disk.repository(call.shell.cwd) or "."


def _rewrites_tree(call: Call) -> None:
    call.writes([_top(call) if call.shell.cwd.startswith(("/", UNKNOWN)) else "."], Change.SOME)


def _writes_pathspecs(call: Call, pathspecs: list[str], change: Change = Change.WRITE, *, undo: bool = False) -> None:
    note = call.discards if undo else call.writes
    for pathspec in pathspecs:
        if pathspec.startswith(":"):
            _rewrites_tree(call)
        else:
            # git matches its own wildcards, at any depth.
            note([pathspec.replace("*", UNKNOWN).replace("?", UNKNOWN)], change)


def _rev_parse(call: Call) -> Stream | None:
    call.has_effect(READ)
    return (lambda: _top(call)) if call.arguments == ["--show-toplevel"] else None


def _list_files(call: Call) -> Stream | None:
    call.has_effect(READ)
    plain = call.arguments and not any(word.startswith("-") for word in call.arguments)
    return (lambda: call.shell.files_beneath(call.arguments)) if plain else None


def _for_each_submodule(call: Call) -> None:
    call.shell.fork(f"./{UNKNOWN}").run_script(" ".join(Options(call.arguments, leading=True).operands))


def _checkout(call: Call) -> None:
    """`checkout` and `switch`."""
    creates = "-b -B -c -C --orphan --create"
    options = Options(call.arguments, creates)
    call.has_effect(DESTRUCTIVE if options.has("-f --force --discard-changes") else WRITE)
    paths = options.after_dashes or options.operands[1:]
    if first := [] if options.after_dashes else options.operands[:1]:
        paths += first * _is_path(call, first[0])
    if paths:
        call.has_effect(DESTRUCTIVE)
        _writes_pathspecs(call, paths, undo={*options.operands} - {*paths} <= {"HEAD"})
    elif not all(_is_checked_out(call, name) for name in options.operands) or options.has(
        "-f --force -p --patch --orphan"
    ):
        _rewrites_tree(call)


def _is_checked_out(call: Call, name: str) -> bool:
    head = call.shell.contents(f"{_top(call)}/.git/HEAD")
    return name == "HEAD" or head() == f"ref: refs/heads/{name}\n"


def _is_path(call: Call, word: str) -> bool:
    """Whether `git checkout WORD` names a path rather than a branch."""
    shell = call.shell
    return word == "." or bool(shell.is_folder(word)) or UNKNOWN not in shell.contents(word)()


def _restore(call: Call) -> None:
    options = Options(call.arguments, "-s --source")
    call.has_effect(WRITE)
    if options.has("-W --worktree") or not options.has("-S --staged"):
        call.has_effect(DESTRUCTIVE)
        _writes_pathspecs(call, options.operands or [":/"], undo=options.value("-s --source", "HEAD") == "HEAD")


def _reset(call: Call) -> None:
    options = Options(call.arguments)
    call.has_effect(DESTRUCTIVE if options.has("--hard") else WRITE)
    if options.has("--hard --merge --keep"):
        _rewrites_tree(call)


def _clean(call: Call) -> None:
    options = Options(call.arguments, "-e --exclude")
    call.has_effect(READ if options.has("-n --dry-run") else DESTRUCTIVE)
    if not options.has("-n --dry-run"):
        # With -x nothing untracked is spared, not even what is ignored.
        _writes_pathspecs(call, options.operands or ["."], Change.REPLACE if options.has("-x -X") else Change.SOME)


def _remove(call: Call) -> None:
    options = Options(call.arguments)
    call.has_effect(WRITE if options.has("--cached -n --dry-run") else DESTRUCTIVE)
    if not options.has("--cached -n --dry-run"):
        _writes_pathspecs(call, options.operands, Change.REPLACE)


def _stash(call: Call) -> None:
    options = Options(call.arguments, "-m --message")
    action = "push" if options.operands == (options.after_dashes or []) else options.operands.pop(0)
    call.has_effect({"list": READ, "show": READ, "drop": DESTRUCTIVE, "clear": DESTRUCTIVE}.get(action, WRITE))
    if action == "push" and options.operands:
        _writes_pathspecs(call, options.operands)
    elif action not in ("list", "show", "drop", "clear", "create", "store"):
        _rewrites_tree(call)


def _apply(call: Call) -> None:
    options = Options(call.arguments, "-p --directory --exclude --include")
    if options.has("--check --stat --numstat --summary") and not options.has("--apply"):
        return
    call.has_effect(WRITE)
    if not options.has("--cached"):
        sources = [call.stdin if name == "-" else call.shell.contents(name) for name in options.operands or ["-"]]
        patch = "\n".join(source() for source in sources)
        apply_patch(call.within(options.value("--directory")), patch, options.value("-p", "1"))


def _push(call: Call) -> None:
    options = Options(call.arguments, "-o --push-option")
    call.has_effect(NETWORK, WRITE)
    forced = options.has("-f -d --force --force-with-lease --delete --mirror --prune")
    if (forced or any(word.startswith(("+", ":")) for word in options.operands)) and not options.has("-n --dry-run"):
        call.has_effect(DESTRUCTIVE)


def _clone(call: Call) -> None:
    call.has_effect(NETWORK)
    operands = Options(call.arguments, "-b -o -c -j --branch --depth --origin --filter --reference").operands
    call.writes(operands[1:2] or [url.rstrip("/").rpartition("/")[2].removesuffix(".git") for url in operands])


def _branch(call: Call) -> None:
    """`branch` and `tag`, which list unless they are given a name."""
    options = Options(call.arguments, "--contains --no-contains --merged --no-merged --points-at --sort --format")
    names = options.operands and not options.has("-l --list")
    call.has_effect(WRITE if names or options.has("-u --set-upstream-to --unset-upstream --edit-description") else READ)
    if options.has("-d -D -M -f --delete --force"):
        call.has_effect(DESTRUCTIVE)


def _config(call: Call) -> None:
    options = Options(call.arguments, "-f --file --type --default")
    asks = options.has("--get --get-all --get-regexp -l --list") or options.operands[:1] in (["get"], ["list"])
    changes = (
        options.operands[1:]
        or UNKNOWN in "".join(options.operands)
        or options.has("-e --edit --unset --unset-all --remove-section")
    )
    call.has_effect(WRITE if changes and not asks else READ)
    call.writes(options.values("-f --file") if changes and not asks else [])


def _format_patch(call: Call) -> None:
    options = Options(call.arguments, "-o --output-directory")
    call.writes([] if options.has("--stdout") else [options.value("-o --output-directory", ".")], Change.SOME)


def _tree_changer(*effects: Effect) -> Handler:
    def handler(call: Call) -> None:
        call.has_effect(*effects)
        _rewrites_tree(call)

    return handler


_READS, _BOOKKEEPING = Program(), Program(WRITE)
_COMMANDS: dict[str, Handler] = {
    "status log show diff blame annotate shortlog describe ls-tree cat-file rev-list merge-base name-rev "
    "for-each-ref show-ref show-branch diff-tree diff-index diff-files range-diff whatchanged cherry check-ignore "
    "check-attr count-objects verify-commit verify-tag var version help": Program(
        outputs="--output", also={"--ext-diff": EXECUTE}
    ),
    "grep": Program(values="-e -f", also={"-O --open-files-in-pager": EXECUTE}),
    "fsck": Program(also={"--lost-found": WRITE}),
    "hash-object": Program(also={"-w": WRITE}),
    "rev-parse": _rev_parse,
    "ls-files": _list_files,
    "add stage commit notes update-index symbolic-ref write-tree commit-tree pack-refs repack gc": _BOOKKEEPING,
    "update-ref": Program(WRITE, also={"-d": DESTRUCTIVE}),
    "prune": Program(DESTRUCTIVE),
    "reflog": Program(commands={"expire delete drop": Program(DESTRUCTIVE)}),
    "remote": Program(
        commands={
            "add remove rm rename set-url set-head set-branches": _BOOKKEEPING,
            "show update prune": Program(NETWORK, WRITE),
        }
    ),
    "branch tag": _branch,
    "config": _config,
    "init": Program(WRITE, values="-b --initial-branch", operands=FIRST),
    "archive": Program(values="--format --prefix", outputs="-o --output", also={"--remote": NETWORK}),
    "bundle": Program(WRITE, commands={"create": Program(operands=FIRST)}),
    "format-patch": _format_patch,
    "ls-remote": Program(NETWORK),
    "fetch": Program(NETWORK, WRITE),
    "push": _push,
    "clone": _clone,
    "pull": _tree_changer(NETWORK),
    "merge rebase cherry-pick revert am checkout-index read-tree sparse-checkout mergetool": _tree_changer(),
    "filter-branch filter-repo": _tree_changer(DESTRUCTIVE),
    "bisect": Program(commands={"start good bad old new skip reset run replay": _tree_changer(EXECUTE)}),
    "submodule": Program(
        EXECUTE,
        commands={
            "status summary": _READS,
            "foreach": _for_each_submodule,
            "add update deinit": _tree_changer(NETWORK),
        },
    ),
    "worktree": Program(
        WRITE,
        commands={
            "list": _READS,
            "add": Program(values="-b -B", operands=FIRST),
            "remove": Program(DESTRUCTIVE, operands=FIRST, change=Change.REPLACE),
        },
    ),
    "checkout switch": _checkout,
    "restore": _restore,
    "reset": _reset,
    "clean": _clean,
    "rm": _remove,
    "mv": move,
    "stash": _stash,
    "apply": _apply,
}

HANDLERS: dict[str, Handler] = {"git": _git}
