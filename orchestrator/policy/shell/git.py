"""git. Its bookkeeping inside `.git` is a write with no path; only changes to the working tree name one."""

from __future__ import annotations

import posixpath

from orchestrator.policy.concern import LOSS
from orchestrator.policy.effects import Effect
from orchestrator.policy.packs import row_for, shipped
from orchestrator.policy.patterns import match_ends
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import run_row

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Stream

READ, WRITE, NETWORK, EXECUTE = Effect.READ, Effect.WRITE, Effect.NETWORK, Effect.EXECUTE

_HARMLESS_SETTINGS = ("user.", "color.", "advice.", "core.quotepath", "core.pager=cat", "safe.", "log.", "init.")


def git(call: Call) -> Stream | None:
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
    row = row_for(name, shipped("git")["programs"]["git"]["commands"])
    return None if arguments in (["--help"], ["-h"]) else run_row(call, {"effects": "execute"} if row is None else row)


def _top(call: Call) -> str:
    """The top of the working tree."""
    return UNKNOWN if UNKNOWN in call.shell.cwd else call.shell.disk.repository(call.shell.cwd) or "."


def _rewrites_tree(call: Call) -> None:
    # A relative folder means that no disk was lent, and then the top cannot be found.
    call.writes([_top(call) if call.shell.cwd.startswith(("/", UNKNOWN)) else "."], WriteKind.SOME)


def _writes_pathspecs(
    call: Call, pathspecs: list[str], change: WriteKind = WriteKind.WRITE, *, undo: bool = False
) -> None:
    note = call.discards if undo else call.writes
    for pathspec in pathspecs:
        if pathspec.startswith(":"):
            _rewrites_tree(call)
        elif (fixed_part := _before_wildcards(pathspec)) != pathspec:
            call.writes([fixed_part], WriteKind.SOME)
        else:
            note([pathspec], change)


def _before_wildcards(pathspec: str) -> str:
    """The path that holds all that a pathspec matches. git matches its own wildcards, at any depth."""
    start = pathspec.replace("?", "*").partition("*")[0]
    return pathspec if start == pathspec else posixpath.dirname(start) or "."


def rev_parse(call: Call) -> Stream | None:
    call.has_effect(READ)
    return (lambda: _top(call)) if call.arguments == ["--show-toplevel"] else None


def list_files(call: Call) -> Stream | None:
    call.has_effect(READ)
    options = Options(call.arguments)
    return None if options.given else lambda: _files_matching(call, options.operands, with_links=True)


def grep(call: Call) -> Stream | None:
    run_row(call, {"values": "-e -f", "also": {"-O --open-files-in-pager": "execute"}})
    options = Options(call.arguments, "-e -f")
    # Before `--`, what follows the pattern may be a revision.
    paths = options.after_dashes
    return (lambda: _files_matching(call, paths, with_links=False)) if paths and options.has("-l --name-only") else None


def _files_matching(call: Call, pathspecs: list[str], *, with_links: bool) -> str:
    """The most that git can list for these pathspecs, one to a line."""
    from fnmatch import fnmatchcase

    found = []
    for pathspec in pathspecs or ["."]:
        top = _before_wildcards(pathspec)
        files = call.shell.files_beneath([top], with_links=with_links)
        if files is None or not set(":[").isdisjoint(pathspec):
            return UNKNOWN
        names = [posixpath.normpath(file) for file in files if ".git" not in file.split("/")]
        found += [name for name in names if top == pathspec or fnmatchcase(name, posixpath.normpath(pathspec))]
    return "\n".join(found)


def for_each_submodule(call: Call) -> None:
    call.shell.fork(f"./{UNKNOWN}").run_script(" ".join(Options(call.arguments, leading=True).operands))


def checkout(call: Call) -> None:
    """`checkout` and `switch`."""
    creates = "-b -B -c -C --orphan --create --force-create"
    options = Options(call.arguments, creates)
    call.has_effect(WRITE)
    paths = options.after_dashes or options.operands[1:]
    if not options.after_dashes and options.operands and not options.has(f"{creates} -t --track -d --detach"):
        paths = options.operands if _is_path(call, options.operands[0]) else paths
    if name := options.value("-B -C --force-create"):
        _resets_branch(call, name, options.operand(0, "HEAD"))
    revisions = options.operands[: len(options.operands) - len(paths)]
    if paths:
        _loses_edits(call, paths)
        _writes_pathspecs(call, paths, undo=revisions in ([], ["HEAD"]))
    elif options.has("-f --force -p --patch --orphan") or not all(_is_checked_out(call, name) for name in revisions):
        _rewrites_tree(call)


def _is_checked_out(call: Call, name: str) -> bool:
    head = call.shell.contents(f"{_top(call)}/.git/HEAD")
    return name == "HEAD" or head() == f"ref: refs/heads/{name}\n"


def _is_path(call: Call, word: str) -> bool:
    """Whether `git checkout WORD` names a path rather than a branch."""
    if word in (".", "..") or word.startswith((":", "./", "../")) or word.endswith("/") or "*" in word:
        return True  # no branch may be called so
    looks_like_file = word.rpartition(".")[2] in shipped("git")["paths"]["extensions"].split()
    return call.shell.exists(word) or (looks_like_file and not _has_ref(call, word, "heads remotes remotes/origin"))


def _has_ref(call: Call, name: str, kinds: str = "heads") -> bool | None:
    """None if the repository's refs cannot be read."""
    shell, folder = call.shell, f"{_top(call)}/.git"
    if (link := shell.contents(folder)()).startswith("gitdir: "):
        folder = posixpath.join(_top(call), link.removeprefix("gitdir: ").strip().rsplit("/worktrees/", 1)[0])
    packed = shell.contents(f"{folder}/packed-refs")() if shell.exists(f"{folder}/packed-refs") else ""
    if UNKNOWN in name + packed or not shell.is_folder(f"{folder}/refs/heads"):
        return None
    refs = [f"refs/{kind}/{name}" for kind in kinds.split()]
    return any(shell.exists(f"{folder}/{ref}") or f" {ref}\n" in packed for ref in refs)


def _resets_branch(call: Call, name: str, start: str) -> None:
    """Forcing a name that is still free loses nothing."""
    stays = start == name or (start == "HEAD" and _is_checked_out(call, name))
    if not stays and _has_ref(call, name) is not False:
        call.shell.concern(LOSS, f"commits that only the branch {name} has", "give the new branch another name")


def _loses_edits(call: Call, paths: list[str]) -> None:
    """Picking a side of a conflict loses nothing, and neither does restoring a file that has no edits."""
    shell = call.shell
    for path in [] if Options(call.arguments).has("--ours --theirs") else paths:
        is_file = shell.is_folder(path) is False and not shell.was_written(path)
        if not is_file or shell.disk.unsaved(shell.normalise(path)) != {}:
            shell.concern(LOSS, f"the uncommitted edits in {path}", "`git stash push` sets them aside")


def restore(call: Call) -> None:
    options = Options(call.arguments, "-s --source")
    call.has_effect(WRITE)
    if options.has("-W --worktree") or not options.has("-S --staged"):
        _loses_edits(call, options.operands or [":/"])
        _writes_pathspecs(call, options.operands or [":/"], undo=options.value("-s --source", "HEAD") == "HEAD")


def reset(call: Call) -> None:
    call.has_effect(WRITE)
    if match_ends("--hard|--merge|--keep", call.arguments):
        _rewrites_tree(call)


def clean(call: Call) -> None:
    options = Options(call.arguments, "-e --exclude")
    if options.has("-n --dry-run"):
        call.has_effect(READ)
        return
    # With -x nothing untracked is spared, not even what is ignored.
    _writes_pathspecs(call, options.operands or ["."], WriteKind.REPLACE if options.has("-x -X") else WriteKind.SOME)


def remove(call: Call) -> None:
    options = Options(call.arguments)
    if options.has("--cached -n --dry-run"):
        call.has_effect(WRITE)
        return
    _writes_pathspecs(call, options.operands, WriteKind.REPLACE)


def move_tracked(call: Call) -> None:
    if Options(call.arguments).has("-n --dry-run"):
        call.has_effect(READ)
    else:
        from orchestrator.policy.shell.files import move

        move(call)


def stash(call: Call) -> None:
    options = Options(call.arguments, "-m --message")
    names_action = len(options.operands) > len(options.after_dashes or [])
    action = options.operands.pop(0) if names_action else "push"
    call.has_effect(READ if action in ("list", "show") else WRITE)
    if action == "push" and options.operands:
        _writes_pathspecs(call, options.operands)
    elif action not in ("list", "show", "drop", "clear", "create", "store"):
        _rewrites_tree(call)


def apply(call: Call) -> None:
    options = Options(call.arguments, "-p --directory --exclude --include")
    if options.has("--check --stat --numstat --summary") and not options.has("--apply"):
        return
    call.has_effect(WRITE)
    if not options.has("--cached"):
        from orchestrator.policy.shell.editors import apply_diff

        patch = call.input_from(options.operands)()
        apply_diff(call.within(options.value("--directory")), patch, options.value("-p", "1"))


def clone(call: Call) -> None:
    call.has_effect(NETWORK)
    operands = Options(call.arguments, "-b -o -c -j --branch --depth --origin --filter --reference").operands
    call.writes(operands[1:2] or [url.rstrip("/").rpartition("/")[2].removesuffix(".git") for url in operands])


def tag(call: Call) -> None:
    """It lists unless it is given a name, and so does `branch`."""
    options = Options(call.arguments, "--contains --no-contains --merged --no-merged --points-at --sort --format")
    names = options.operands and not options.has("-l --list")
    call.has_effect(WRITE if names or options.has("-u --set-upstream-to --unset-upstream --edit-description") else READ)
    if options.has("-d -D -M -f --delete --force"):
        call.has_effect(WRITE)


def branch(call: Call) -> None:
    tag(call)
    options = Options(call.arguments)
    if options.operands and options.has("-M -C -f --force") and not options.has("-d -D --delete"):
        words = options.operands[::-1] if options.has("-m -M -c -C --move --copy") else options.operands
        _resets_branch(call, words[0], [*words, "HEAD"][1])


def config(call: Call) -> None:
    options = Options(call.arguments, "-f --file --type --default")
    asks = options.has("--get --get-all --get-regexp -l --list") or options.operands[:1] in (["get"], ["list"])
    changes = (
        options.operands[1:]
        or UNKNOWN in "".join(options.operands)
        or options.has("-e --edit --unset --unset-all --remove-section")
    )
    if changes and not asks:
        call.has_effect(WRITE)
        call.writes(options.values("-f --file"))
    else:
        call.has_effect(READ)


def format_patch(call: Call) -> None:
    options = Options(call.arguments, "-o --output-directory")
    if not options.has("--stdout"):
        call.writes([options.value("-o --output-directory", ".")], WriteKind.SOME)


def change_tree(call: Call) -> None:
    if not Options(call.arguments, "-m --message").has("--help --dry-run --show-current-patch"):
        _rewrites_tree(call)
