"""The table of everyday utilities, in the columns of `Program`. A program in no table counts as `execute`."""

from __future__ import annotations

from orchestrator.policy.effects import Effect
from orchestrator.policy.shell.footprint import WriteKind
from orchestrator.policy.shell.options import Options
from orchestrator.policy.shell.program import AFTER_FIRST, ALL, FIRST, LAST, SECOND, Program
from orchestrator.policy.shell.state import nothing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from orchestrator.policy.shell.state import Call, Handler, Stream

WRITE, NETWORK, EXECUTE = Effect.WRITE, Effect.NETWORK, Effect.EXECUTE
SPAWN, DESTRUCTIVE = Effect.SPAWN, Effect.DESTRUCTIVE

_READS = Program()
INSTALLS = Program(EXECUTE, NETWORK, WRITE)
DOWNLOADS = Program(NETWORK, chdir="-D --dir -d --dest", creates=".", change=WriteKind.SOME)


def _remove(call: Call) -> None:
    options = Options(call.arguments)
    if options.has("--help --version"):
        call.has_effect(Effect.READ)
        return
    call.has_effect(DESTRUCTIVE)
    call.discards(options.operands, WriteKind.REPLACE)


def _copy_from_elsewhere(call: Call) -> None:
    """A `cp` between here and a container or a bucket, whose paths hold a colon."""
    call.has_effect(EXECUTE)
    options = Options(call.arguments, "-c -n --container --namespace --profile --region --exclude --include")
    *sources, target = options.operands or [""]
    if ":" not in target:
        names = [source.rpartition(":")[2].rstrip("/").rpartition("/")[2] for source in sources]
        call.writes([f"{target}/{name}" for name in names] if call.shell.is_folder(target) else [target])


def _copy_from_bucket(call: Call) -> None:
    call.has_effect(NETWORK)
    _copy_from_elsewhere(call)


def _yq(call: Call) -> None:
    """The first operand is the expression, unless it is a subcommand."""
    arguments = [word for word in call.arguments if word not in ("e", "eval", "ea", "eval-all")]
    Program(values="-o -p -I", operands=AFTER_FIRST, when="-i --inplace --in-place")(call.within("", arguments))


def _ssh_keygen(call: Call) -> None:
    call.has_effect(EXECUTE)
    options = Options(call.arguments, "-t -b -C -N -f -E")
    if not options.has("-l -y -e -F"):  # these read the file that -f names
        call.writes(options.values("-f"))


def prints_shell_setup(call: Call) -> Stream:
    """What `eval "$(ssh-agent)"` runs only sets the shell up, as a sourced file would."""
    call.has_effect(EXECUTE)
    return nothing


def _as_git(command: str) -> Handler:
    return lambda call: call.runs(["git", command, *call.arguments])


HANDLERS: dict[str, Handler] = {
    ": true false test [ } exit return break continue wait shopt umask ulimit jobs type help times "
    "dirs sleep yes expr id whoami groups who w uname arch nproc uptime free df du ps pgrep pstree lsof ss "
    "netstat printenv locale tty getconf getent cal stat whereis tac nl wc cut paste "
    "join comm tr fold fmt pr column expand unexpand rev od hexdump strings cmp diff diff3 zgrep "
    "ag ack jq cksum sum md5 md5sum sha1sum sha256sum sha512sum b2sum shasum base32 zcat bzcat xzcat zipinfo more "
    "bat numfmt tsort bc nm objdump readelf size clear tput lscpu lsblk vmstat top cloc tokei shellcheck": _READS,
    "man": Program(also={"-P --pager -H --html": EXECUTE}),
    "file": Program(also={"-C --compile": WRITE}),
    "less": Program(outputs="-o -O --log-file"),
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
    "mkdir": Program(WRITE, values="-m --mode", operands=ALL, change=WriteKind.MAKE_FOLDER),
    "mkfifo": Program(WRITE, values="-m --mode", operands=ALL),
    "rm unlink trash rimraf": _remove,
    "rmdir": Program(WRITE, operands=ALL, change=WriteKind.REPLACE),
    "shred": Program(DESTRUCTIVE, values="-n -s", operands=ALL),
    "chown chgrp chattr": Program(WRITE, operands=AFTER_FIRST),
    "rename": Program(EXECUTE, operands=AFTER_FIRST, change=WriteKind.REPLACE, unless="-n --no-act"),
    "dos2unix unix2dos": Program(operands=ALL, unless="-i --info"),
    "ed ex vi vim nvim nano emacs": Program(EXECUTE, values="-c -u -S -p --cmd --eval", operands=ALL, unless="-R"),
    "sd": Program(values="-f -n", operands=slice(2, None), unless="-p --preview"),
    "yq": _yq,
    "recode": Program(operands=AFTER_FIRST),
    "setfacl": Program(WRITE, values="-m -x -M -X --modify --remove", operands=ALL),
    "cpio": Program(EXECUTE, outputs="-O", chdir="-D", creates=".", change=WriteKind.SOME, when="-i", unless="-t"),
    "convert magick": Program(EXECUTE, values="-list", operands=LAST, clusters=False, commands={"identify": _READS}),
    "ffmpeg": Program(EXECUTE, values="-i", operands=LAST, clusters=False),
    "dot pandoc": Program(EXECUTE, values="-T -f -t", outputs="-o --output"),
    "gpg": Program(EXECUTE, values="-r -u", outputs="-o --output"),
    "pg_dump": Program(NETWORK, values="-d -h -p -U -t -n -F", outputs="-f --file"),
    "zip": Program(WRITE, values="-x -i -P", operands=FIRST, also={"-m --move": DESTRUCTIVE}, unless="-sf"),
    "ar": Program(EXECUTE, commands={"r rc rcs cr crs cru q d": Program(WRITE, operands=FIRST)}),
    "7z 7za": Program(
        EXECUTE,
        commands={
            "l t": _READS,
            "a u d": Program(WRITE, operands=FIRST),
            "x e": Program(WRITE, chdir="-o", creates=".", change=WriteKind.SOME),
        },
    ),
    "openssl": Program(EXECUTE, outputs="-out -keyout", clusters=False),
    "ssh-keygen": _ssh_keygen,
    "ssh-agent": prints_shell_setup,
    "script": Program(EXECUTE, SPAWN, values="-c", operands=FIRST, default="typescript"),
    "kill pkill killall reboot shutdown halt poweroff mkfs mkfs.ext4 fdisk wipefs": Program(DESTRUCTIVE),
    "tmux screen at crontab systemctl service launchctl open xdg-open disown": Program(EXECUTE, SPAWN),
    "ping dig host nslookup traceroute whois": Program(NETWORK),
    "ssh sftp nc ncat socat telnet ftp http glab gcloud az psql mysql redis-cli": Program(NETWORK, EXECUTE),
    "aws": Program(
        NETWORK,
        EXECUTE,
        values="--profile --region",
        commands={"s3": Program(NETWORK, EXECUTE, commands={"cp mv sync": _copy_from_bucket})},
    ),
    "gh": Program(
        NETWORK,
        EXECUTE,
        commands={
            "pr": Program(NETWORK, EXECUTE, commands={"checkout": _as_git("pull")}),
            "repo": Program(NETWORK, EXECUTE, commands={"clone": _as_git("clone")}),
            "run release": Program(NETWORK, EXECUTE, commands={"download": DOWNLOADS}),
        },
    ),
    "apt apt-get dnf yum apk gem": INSTALLS,
    "brew": Program(EXECUTE, NETWORK, WRITE, commands={"shellenv": prints_shell_setup}),
    "docker podman": Program(
        EXECUTE,
        commands={
            "run start compose": Program(EXECUTE, SPAWN, NETWORK),
            "pull push login": Program(NETWORK, WRITE),
            "rm rmi kill": Program(DESTRUCTIVE),
            "cp": _copy_from_elsewhere,
            "save export": Program(EXECUTE, outputs="-o --output"),
        },
    ),
    "kubectl terraform tofu": Program(
        NETWORK,
        EXECUTE,
        commands={
            "delete destroy": Program(NETWORK, DESTRUCTIVE),
            "cp": _copy_from_elsewhere,
            "fmt": Program(operands=ALL, default=".", unless="-check"),
            "plan": Program(NETWORK, EXECUTE, outputs="-out", clusters=False),
        },
    ),
    "helm": Program(NETWORK, EXECUTE, commands={"create": Program(operands=FIRST)}),
}
