"""The Linux system calls that Python does not wrap: prctl, Landlock and seccomp."""

import ctypes
import errno
import os
import signal
import stat
import struct

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 22, 36, 38
_SECCOMP_MODE_FILTER, _CAPABILITY_VERSION_3 = 2, 0x20080522
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_ABI_VERSION, _RULE_PATH_BENEATH = 1, 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE, _IOCTL_DEV = 1, 2, 4, 8, 1 << 14, 1 << 15
_READ = _EXECUTE | _READ_FILE | _READ_DIR
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL_DEV
# The number of file-system rights that each ABI version knows. The last one covers connecting to a Unix socket.
_RIGHTS_SINCE = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}
_SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS, _SCOPES_SINCE = 3, 6

# By machine: the audit architecture, and the number of socket(2).
_ARCHITECTURES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP, _X32_CALLS = 425, 0x40000000


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def confine(readable: list[bytes], writable: list[bytes], network: bool) -> None:
    """Restrict this process and all that it starts, for good."""
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    _restrict_files(readable, writable)
    if not network:
        _forbid_sockets()
    # Drop every capability. With no_new_privs set, even root does not get them back at exec.
    _checked(_libc.capset(struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24)))


def _restrict_files(readable: list[bytes], writable: list[bytes]) -> None:
    abi = _syscall(_CREATE_RULESET, None, 0, _ASK_FOR_ABI_VERSION)
    handled = (1 << max(count for since, count in _RIGHTS_SINCE.items() if since <= abi)) - 1
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS if abi >= _SCOPES_SINCE else 0)
    ruleset = _syscall(_CREATE_RULESET, attributes, len(attributes), 0)
    for paths, rights in ((readable, _READ), (writable, handled)):
        for path in filter(os.path.exists, paths):
            descriptor = os.open(path, os.O_PATH)
            is_folder = stat.S_ISDIR(os.fstat(descriptor).st_mode)
            rule = struct.pack("=Qi", rights if is_folder else rights & _FILE_RIGHTS, descriptor)
            _syscall(_ADD_RULE, ruleset, _RULE_PATH_BENEATH, rule, 0)
            os.close(descriptor)
    _syscall(_RESTRICT_SELF, ruleset, 0)


def _forbid_sockets() -> None:
    """Landlock's own network rules miss UDP on most kernels, and raw sockets on all, so seccomp does this."""
    if (machine := os.uname().machine) not in _ARCHITECTURES:
        raise OSError(errno.ENOSYS, f"no seccomp filter for {machine}")
    architecture, socket_call = _ARCHITECTURES[machine]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, deny, unix_family = 0x7FFF0000, 0x00050000 | errno.EACCES, 1
    call_number, call_architecture, first_argument = 0, 4, 16
    # (operation, lines to skip if true, lines to skip if false, operand)
    program = (
        (load, 0, 0, call_architecture),
        (if_equal, 0, 7, architecture),
        (load, 0, 0, call_number),
        (if_at_least, 5, 0, _X32_CALLS),
        (if_equal, 4, 0, _IO_URING_SETUP),
        (if_equal, 0, 2, socket_call),
        (load, 0, 0, first_argument),
        (if_equal, 0, 1, unix_family),
        (answer, 0, 0, allow),
        (answer, 0, 0, deny),
    )
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
    _prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(header))


def _prctl(option: int, first: int, second: int = 0) -> None:
    _checked(_libc.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))))


def _syscall(*arguments: int | bytes | None) -> int:
    return _checked(_libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
