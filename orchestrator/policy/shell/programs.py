"""The table of programs. One that is missing counts as `execute`; `Program` explains the columns."""

from __future__ import annotations

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import Change
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import AFTER_FIRST, ALL, FIRST, LAST, SECOND, Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler

WRITE, NETWORK, EXECUTE = Effect.WRITE, Effect.NETWORK, Effect.EXECUTE
SPAWN, DESTRUCTIVE = Effect.SPAWN, Effect.DESTRUCTIVE

_READS = Program()
INSTALLS = Program(EXECUTE, NETWORK, WRITE)
DOWNLOADS = Program(NETWORK, chdir="-D --dir -d --dest", creates=".", change=Change.SOME)


def _remove(call: Call) -> None:
    options = Options(call.arguments)
    call.has_effect(Effect.READ if options.has("--help --version") else DESTRUCTIVE)
    call.discards([] if options.has("--help --version") else options.operands, Change.REPLACE)


def _copy_from_container(call: Call) -> None:
    call.has_effect(EXECUTE)
    *sources, target = Options(call.arguments, "-c -n --container --namespace").operands or [":"]
    if ":" not in target:
        names = [source.rpartition(":")[2].rstrip("/").rpartition("/")[2] for source in sources]
        call.writes([f"{target}/{name}" for name in names] if call.shell.is_folder(target) else [target])


def _as_git(command: str) -> Handler:
    return lambda call: call.shell.run_words(["git", command, *call.arguments], call.stdin)


HANDLERS: dict[str, Handler] = {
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
    "rm unlink trash rimraf": _remove,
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
    "ssh sftp nc ncat socat telnet ftp http glab aws gcloud az psql mysql redis-cli": Program(NETWORK, EXECUTE),
    "gh": Program(
        NETWORK,
        EXECUTE,
        commands={
            "pr": Program(NETWORK, EXECUTE, commands={"checkout": _as_git("pull")}),
            "repo": Program(NETWORK, EXECUTE, commands={"clone": _as_git("clone")}),
            "run release": Program(NETWORK, EXECUTE, commands={"download": DOWNLOADS}),
        },
    ),
    "apt apt-get dnf yum apk brew gem conda mamba micromamba": INSTALLS,
    "docker podman": Program(
        EXECUTE,
        commands={
            "run start compose": Program(EXECUTE, SPAWN, NETWORK),
            "pull push login": Program(NETWORK, WRITE),
            "rm rmi kill": Program(DESTRUCTIVE),
            "cp": _copy_from_container,
            "save export": Program(EXECUTE, outputs="-o --output"),
        },
    ),
    "kubectl terraform tofu": Program(
        NETWORK,
        EXECUTE,
        commands={
            "delete destroy": Program(NETWORK, DESTRUCTIVE),
            "cp": _copy_from_container,
            "fmt": Program(operands=ALL, default=".", unless="-check"),
        },
    ),
}
