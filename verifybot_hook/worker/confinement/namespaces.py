"""Gives tests a network of their own, which has only loopback, and a read-only view of the disk."""

from __future__ import annotations

import contextlib
import os
import socket
import struct

from . import kernel
from .guard import Policy

# From linux/sched.h, linux/mount.h and linux/sockios.h.
_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _PRIVATE = 1 << 12, 1 << 14, 1 << 18
_AT_CURRENT_FOLDER, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_SET_INTERFACE_FLAGS, _UP_LOOPBACK_RUNNING = 0x8914, 0x49
SHARED_MEMORY = "/dev/shm"


def enter(policy: Policy, relay: str) -> None:
    """Notes in `policy` what the system allowed. Some forbid namespaces to ordinary users."""
    if not kernel.can_filter() or not _unshare():
        return
    import fcntl

    with socket.socket() as probe:
        fcntl.ioctl(probe, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP_LOOPBACK_RUNNING))
    policy.own_network = True
    if policy.ports:
        _hand_over_ports(relay, policy.ports)
    with contextlib.suppress(OSError):
        _mount_read_only(policy)
        policy.read_only_disk = True


def _unshare() -> bool:
    user, group = os.geteuid(), os.getegid()
    with contextlib.suppress(OSError):
        kernel.call("unshare", _NEW_MOUNTS | _NEW_NETWORK)
        return True
    # Tried in a fork first: AppArmor may grant the namespace and then deny all use of it.
    if not (trial := os.fork()):
        os._exit(0 if _unshare_as_user(user, group) else 1)
    return os.waitpid(trial, 0)[1] == 0 and _unshare_as_user(user, group)


def _unshare_as_user(user: int, group: int) -> bool:
    try:
        kernel.call("unshare", _NEW_USERS | _NEW_MOUNTS | _NEW_NETWORK)
        for name, text in (
            ("setgroups", "deny"),
            ("uid_map", f"{user} {user} 1"),
            ("gid_map", f"{group} {group} 1"),
        ):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
        kernel.call("mount", 0, b"/", 0, _RECURSIVE | _PRIVATE, 0)
    except OSError:
        return False
    return True


def _hand_over_ports(relay: str, ports: list[int]) -> None:
    """The main process accepts on these, and connects each to the same port of the real loopback."""
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
    with socket.socket(socket.AF_UNIX) as way_out:
        folder = os.open(relay, os.O_RDONLY)
        way_out.connect(f"/proc/self/fd/{folder}/relay")  # A socket's path must be short.
        os.close(folder)
        socket.send_fds(way_out, [b"."], [each.fileno() for each in listeners])
    for each in listeners:
        each.close()


def _mount_read_only(policy: Policy) -> None:
    """Landlock does not cover a file's mode and times. With this, `chmod` can be allowed."""

    def set_read_only(path: str, on: bool, flags: int) -> None:
        attributes = struct.pack("QQQQ", _READ_ONLY if on else 0, 0 if on else _READ_ONLY, 0, 0)
        kernel.call("mount_setattr", _AT_CURRENT_FOLDER, os.fsencode(path), flags, attributes, 32)

    kernel.call("mount", 0, b"/", 0, _RECURSIVE | _PRIVATE, 0)
    folders = [path for path in policy.writable if os.path.isdir(path)]
    for folder in folders:
        kernel.call("mount", os.fsencode(folder), os.fsencode(folder), 0, _BIND, 0)
    set_read_only("/", True, _AT_RECURSIVE)
    for folder in folders:
        set_read_only(folder, False, 0)
    os.chdir(os.getcwd())  # Onto the new mount.
    if not any(path.startswith(SHARED_MEMORY) for path in policy.readable):
        with contextlib.suppress(OSError):  # multiprocessing keeps its locks there.
            kernel.call("mount", b"tmpfs", SHARED_MEMORY.encode(), b"tmpfs", 0, b"size=256m")
            policy.writable.append(SHARED_MEMORY)
            policy.readable.append(SHARED_MEMORY)
