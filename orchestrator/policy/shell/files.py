"""Programs that copy, pack, unpack or download, whose targets take more than a table row to work out."""

from __future__ import annotations

import posixpath

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import UNKNOWN, WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.state import download

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

_SUFFIXES = {"gzip": ".gz", "pigz": ".gz", "bzip2": ".bz2", "xz": ".xz", "lzma": ".lzma", "zstd": ".zst"}
_UNPACKERS = {"gunzip": "gzip", "bunzip2": "bzip2", "unxz": "xz", "unzstd": "zstd"}


def _sources(options: Options) -> list[str]:
    """Those of a command like `cp`."""
    return options.operands if options.value("-t --target-directory") else options.operands[:-1]


def _destinations(call: Call, options: Options) -> list[str]:
    """The path at which each of the sources arrives."""
    sources = _sources(options)
    if folder := options.value("-t --target-directory"):
        return _inside(folder, sources)
    target = options.operand(len(sources))
    into_folder = len(sources) > 1 or target.endswith(("/", "/.")) or target == "." or call.shell.is_folder(target)
    if into_folder and not options.has("-T --no-target-directory"):
        return _inside(target, sources)
    return [target] if sources or UNKNOWN in target else []


def _inside(folder: str, sources: list[str]) -> list[str]:
    return [posixpath.join(folder, posixpath.basename(source.rstrip("/"))) for source in sources]


def _copy(call: Call) -> None:
    call.has_effect(Effect.WRITE)
    options = Options(call.arguments, "-t -S -m -o -g --target-directory --suffix")
    if call.name == "install" and options.has("-d --directory"):
        call.writes(options.operands, WriteKind.MAKE_FOLDER)
    elif options.has("--parents"):
        call.writes([f"{options.operands[-1]}/{source}" for source in options.operands[:-1]])
    else:
        call.writes(_destinations(call, options))


def move(call: Call) -> None:
    call.has_effect(Effect.WRITE)
    options = Options(call.arguments, "-t -S --target-directory --suffix")
    destinations = _destinations(call, options)
    call.writes(_sources(options) + destinations, WriteKind.REPLACE)
    locate = call.shell.locate
    call.shell.moves.extend(zip(map(locate, _sources(options)), map(locate, destinations), strict=False))


def _link(call: Call) -> None:
    call.has_effect(Effect.WRITE)
    options = Options(call.arguments, "-t -S --target-directory --suffix")
    if len(options.operands) == 1 and not options.has("-t --target-directory"):
        options.operands.append(".")
    links = _destinations(call, options)
    call.writes(links, WriteKind.REPLACE)
    shell = call.shell
    for source, link in zip(_sources(options), map(shell.normalise, links), strict=False):
        # A symbolic link's text is read from the link's own folder.
        from_link = options.has("-s --symbolic") and not options.has("-r --relative")
        shell.new_links[link] = posixpath.join(posixpath.dirname(link), source) if from_link else shell.locate(source)


def _synchronise(call: Call) -> None:
    """rsync and scp."""
    values = "-e -f --exclude --include --filter --rsh" if call.name == "rsync" else "-i -P -o -F -J"
    options = Options(call.arguments, values)
    remote = [":" in word.partition("/")[0] for word in options.operands]
    call.has_effect(Effect.WRITE)
    if any(remote):
        call.has_effect(Effect.NETWORK)
    if len(options.operands) < 2 or options.has("-n --dry-run --list-only"):
        return
    *sources, target = options.operands
    if options.has("--remove-source-files"):
        call.writes(sources, WriteKind.REPLACE)
    if not remote[-1]:
        copies_contents = any(source.endswith("/") for source in sources)
        call.writes([target] if copies_contents else _destinations(call, options))


def _chmod(call: Call) -> None:
    """A mode such as `-x` looks like an option, so only the real options are dropped."""
    call.has_effect(Effect.WRITE)
    words = [word for word in call.arguments if not (word[:1] == "-" and (word[1:2] in "-Rcfvh"))]
    call.writes(words if any(word.startswith("--reference") for word in call.arguments) else words[1:])


def _dd(call: Call) -> None:
    call.reads_unless_unknown_option()
    call.writes([word.removeprefix("of=") for word in call.arguments if word.startswith("of=")])


def _split(call: Call) -> None:
    options = Options(call.arguments, "-a -b -C -l -n -t -f --lines --bytes --prefix")
    prefix = options.operand(1, "x") if call.name == "split" else options.value("-f --prefix", "xx")
    call.writes([f"{prefix}*"])


def _compress(call: Call) -> None:
    options = Options(call.arguments, "-S -T -o")
    call.has_effect(Effect.READ)
    if options.has("-c -l -t --stdout --to-stdout --list --test"):
        return
    suffix = options.value("-S") or _SUFFIXES.get(_UNPACKERS.get(call.name, call.name), UNKNOWN)
    unpacks = call.name in _UNPACKERS or options.has("-d --decompress")
    files = [file for file in options.operands if file != "-"]
    call.writes(options.values("-o") or [file.removesuffix(suffix) if unpacks else file + suffix for file in files])
    if not options.has("-k --keep") and suffix != ".zst":  # zstd keeps its input
        call.writes(files, WriteKind.REPLACE)


def _tar(call: Call) -> None:
    values = "-f -C -T -X -I --file --directory --exclude --files-from --strip-components --transform"
    options = Options(_dashed(call.arguments), values)
    archive = options.value("-f --file", "-")
    call.has_effect(Effect.READ)
    if options.has("-I --use-compress-program --to-command --checkpoint-action") or UNKNOWN in "".join(call.arguments):
        call.has_effect(Effect.EXECUTE)
    if options.has("-c -r -u -A --create --append --update --delete --concatenate"):
        call.writes([archive])
        if options.has("--remove-files"):
            call.writes(options.operands, WriteKind.REPLACE)
    elif options.has("-x --extract --get") and not options.has("-O --to-stdout"):
        call = call.within(options.value("-C --directory"))
        if options.operands and not options.has("--strip-components --transform --wildcards"):
            call.writes(options.operands)
        else:
            call.writes(["."], WriteKind.SOME)


def _dashed(arguments: list[str]) -> list[str]:
    """`tar czf a.tgz` as `tar -c -z -f a.tgz`."""
    if not arguments or arguments[0].startswith("-"):
        return arguments
    rest = iter(arguments[1:])
    flags = [[f"-{letter}", next(rest, "")] if letter in "fCTXI" else [f"-{letter}"] for letter in arguments[0]]
    return [*(word for flag in flags for word in flag), *rest]


def _unzip(call: Call) -> None:
    options = Options(call.arguments, "-d -P -x")
    call.has_effect(Effect.READ)
    if options.operands and not options.has("-l -t -p -c -v -z -Z"):
        call.writes([options.value("-d", ".")], WriteKind.SOME)


def _curl(call: Call) -> Stream:
    outputs = "-o -D -c --output --dump-header --cookie-jar --trace --trace-ascii --stderr"
    options = Options(call.arguments, f"{outputs} -X -H -d -u -A -e -F -T -m -w -x -b -K --output-dir --header --data")
    call.has_effect(Effect.NETWORK)
    call = call.within(options.value("--output-dir"))
    call.writes(options.values(outputs))
    if options.has("-O --remote-name --remote-name-all"):
        call.writes(_remote_names(options))
    return download


def _wget(call: Call) -> Stream:
    logs = "-o -a --output-file --append-output"
    options = Options(call.arguments, f"{logs} -O -P -T -t -U -i -e --output-document --directory-prefix --header")
    call.has_effect(Effect.NETWORK)
    call.writes(options.values(f"{logs} -O --output-document"))
    if not options.has("-O --output-document --spider --version --help"):
        call.within(options.value("-P --directory-prefix")).writes(_remote_names(options))
    return download


def _remote_names(options: Options) -> list[str]:
    names = [word.partition("?")[0].rpartition("/")[2] for word in options.operands if "://" in word]
    return [name or "index.html" for name in names] or [f"./{UNKNOWN}"]


HANDLERS: dict[str, Handler] = {
    "cp install": _copy,
    "mv": move,
    "ln link": _link,
    "rsync scp": _synchronise,
    "chmod": _chmod,
    "dd": _dd,
    "split csplit": _split,
    " ".join((*_SUFFIXES, *_UNPACKERS)): _compress,
    "tar gtar bsdtar": _tar,
    "unzip": _unzip,
    "curl": _curl,
    "wget": _wget,
}
