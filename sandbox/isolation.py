"""What a worker may reach, and how each kind of isolation is told so."""

import enum
import glob
import os
from functools import cache
from pathlib import Path

from attrs import frozen

from sandbox.bubblewrap import bubblewrap_argv


class Isolation(enum.StrEnum):
    """Strongest first."""

    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    ADVISORY = "advisory"


# Not all of /etc: as root, a worker could read the keys and password hashes there.
_SYSTEM = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib*",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/localtime",
)
# Runtimes read these unasked. Under Landlock they can be seen anyway, and a refusal is then an error. Under bubblewrap
# they are simply absent, since each mount would add to the cost of every job.
_PUBLIC_TABLES = (
    "/etc/timezone",
    "/etc/os-release",
    "/etc/debian_version",
    "/etc/lsb-release",
    "/etc/protocols",
    "/etc/services",
    "/etc/fonts",
    "/etc/mime.types",
    "/etc/apache*/mime.types",
    "/etc/httpd/mime.types",
    "/etc/httpd/conf/mime.types",
)
_NETWORK = ("/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/gai.conf", "/etc/services")
CERTIFICATES = (
    Path("/etc/ssl/certs"),
    Path("/etc/ssl/cert.pem"),
    Path("/etc/ssl/openssl.cnf"),
    Path("/etc/pki/tls/certs"),
    Path("/etc/pki/ca-trust"),
    # Red Hat's are links into `ca-trust`. The rest of `/etc/pki/tls` holds private keys.
    Path("/etc/pki/tls/cert.pem"),
    Path("/etc/pki/tls/openssl.cnf"),
    Path("/etc/crypto-policies"),
    # SUSE's and Arch's links lead to these.
    Path("/etc/ssl/ca-bundle.pem"),
    Path("/var/lib/ca-certificates"),
    Path("/etc/ca-certificates/extracted"),
)
_LANDLOCK_READABLE = ("/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup", "/etc/ssl/openssl.cnf")
_LANDLOCK_WRITABLE = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm")


@frozen(kw_only=True)
class Confinement:
    isolation: Isolation
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    network: bool = False

    def visible(self) -> list[str]:
        """Every path that can be read, the system's included."""
        network = (*_existing(_NETWORK), *map(str, CERTIFICATES)) if self.network else ()
        return [*_existing(_SYSTEM), *network, *map(os.fspath, self.readable)]

    def wrap(self, argv: list[str], cwd: Path) -> list[str]:
        if self.isolation is not Isolation.BUBBLEWRAP:
            return argv
        return bubblewrap_argv(argv, cwd, self.visible(), list(map(os.fspath, self.writable)), self.network)

    def landlock_rules(self) -> tuple[list[bytes], list[bytes], bool] | None:
        """The arguments for `warden.linux.confine`."""
        if self.isolation is not Isolation.LANDLOCK:
            return None
        readable = [os.fsencode(path) for path in (*self.visible(), *_existing(_PUBLIC_TABLES), *_LANDLOCK_READABLE)]
        return readable, [*map(os.fsencode, self.writable), *map(os.fsencode, _LANDLOCK_WRITABLE)], self.network


@cache
def _existing(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for pattern in patterns for path in sorted(glob.glob(pattern)))  # noqa: PTH207
