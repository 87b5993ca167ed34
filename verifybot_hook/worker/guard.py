"""An audit hook that refuses side effects and names them for the report.

It stops accidents, not attackers: native code goes around it. `confine` is the real barrier.
"""

from __future__ import annotations

import errno
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

effects: list[str] = []

NETWORK = "opens a network connection"
PROCESS = "starts a process"
SIGNAL = "signals another process"
WRITE = "changes a file outside its scratch folder"
READ = "reads a file outside the project"
SECRET = "reads a file that may hold secrets"
INPUT = "asks for input"
SYSTEM = "changes the machine's settings"

_REFUSED_EVENTS = {
    NETWORK: "socket.bind socket.connect socket.sendto socket.getaddrinfo socket.gethostbyname "
    "socket.gethostbyaddr socket.getnameinfo syslog.syslog",
    PROCESS: "os.exec os.fork os.forkpty os.posix_spawn os.spawn os.startfile os.system subprocess.Popen "
    "webbrowser.open _winapi.CreateProcess",
    SIGNAL: "os.killpg _winapi.TerminateProcess",
    INPUT: "builtins.input",
    SYSTEM: "socket.sethostname winreg.CreateKey winreg.DeleteKey winreg.DeleteValue winreg.SetValue",
}
# Event -> (position of a path, position of the folder descriptor that it is relative to).
_CHANGES_ENTRY = {
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.symlink": [(1, 2)],
}
_CHANGES_TARGET = "os.chflags os.chmod os.chown os.removexattr os.setxattr os.truncate os.utime shutil.rmtree"
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_SYSTEM_FOLDERS = (
    "/usr /lib /lib32 /lib64 /bin /etc /opt /nix /gnu /snap /sys /proc /home/linuxbrew /System /Library "
    "/var/db/timezone /dev/zero /dev/random /dev/urandom"
)
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssh", "/etc/ssl/private")
_MOST_EFFECTS = 100

_lifted = False


class Refused(PermissionError):
    """Raised in tested code in place of a side effect."""


class Policy:
    """The files that a worker may touch, as real paths. Secrets win over readable folders."""

    def __init__(self, home: str, readable: list[str], secrets: list[str]) -> None:
        installed = [sys.prefix, sys.base_prefix, os.path.dirname(__file__), *sys.path, *_editable_folders()]
        system = [os.environ["SYSTEMROOT"]] if sys.platform == "win32" else _SYSTEM_FOLDERS.split()
        self.writable = _real([home, os.devnull])
        self.readable = _real([*readable, *installed, *system]) + self.writable
        self.secrets = _real([*secrets, *_SYSTEM_SECRETS])


def _real(paths: list[str]) -> list[str]:
    return sorted({os.path.realpath(path) for path in paths if os.path.exists(path)})


def _editable_folders() -> list[str]:
    """Setuptools keeps the sources of some editable installs off `sys.path`, in a table."""
    finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
    paths = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
    return [path + suffix for path in paths for suffix in ("", ".py")]


class lifted:
    """Lets the server fork, kill and open its channel."""

    def __enter__(self) -> None:
        global _lifted
        _lifted = True

    def __exit__(self, *_: object) -> None:
        global _lifted
        _lifted = False


def _refuse(effect: str) -> NoReturn:
    if len(effects) < _MOST_EFFECTS:
        effects.append(effect)
    raise Refused(errno.EPERM, f"VerifyBot does not run code that {effect}")


class _Files:
    def __init__(self, policy: Policy) -> None:
        self._writable, self._readable, self._secrets = (
            tuple(path.rstrip(os.sep) + os.sep for path in paths)
            for paths in (policy.writable, policy.readable, policy.secrets)
        )

    def open(self, path: Any, _mode: object, flags: int) -> None:
        if isinstance(path, int):
            return
        if flags & _WRITING:
            if os.fsdecode(path) not in ("/dev/stdout", "/dev/stderr"):
                self.change(path)
        elif os.path.isfile(real := os.path.realpath(os.fsdecode(path))):
            if (real + os.sep).startswith(self._secrets) or _is_process_secret(real):
                _refuse(SECRET)
            if not (real + os.sep).startswith(self._readable):
                _refuse(READ)

    def change(self, path: Any, *_: object) -> None:
        if isinstance(path, int):
            return
        if not (os.path.realpath(os.fsdecode(path)) + os.sep).startswith(self._writable):
            _refuse(WRITE)

    def change_entry(self, path: Any, descriptor: int | None) -> None:
        """Removing or renaming a link changes the folder that holds it, not what it points to."""
        folder = os.path.dirname(os.fsdecode(path).rstrip(os.sep)) or os.curdir
        if descriptor is not None and descriptor >= 0 and sys.platform == "linux":
            folder = os.path.join(f"/proc/self/fd/{descriptor}", folder)
        self.change(folder)

    def make_folder(self, path: Any, _mode: int, descriptor: int | None) -> None:
        if not os.path.lexists(path):  # Otherwise it fails harmlessly, which `exist_ok` relies on.
            self.change_entry(path, descriptor)

    def database(self, path: Any) -> None:
        self.change(os.fsdecode(path).removeprefix("file:").partition("?")[0])


def _is_process_secret(path: str) -> bool:
    own = path.startswith(f"/proc/{os.getpid()}/")
    return path.startswith("/proc/") and path.endswith(("/environ", "/mem")) and not own


def _new_socket(_socket: object, family: int, *_: object) -> None:
    # asyncio needs a pair of connected sockets, which are of the family AF_UNIX, 1, except on Windows.
    if family != 1 and sys.platform != "win32":
        _refuse(NETWORK)


def _kill(process: int, _signal: int) -> None:
    if process != os.getpid():
        _refuse(SIGNAL)


def _refusal(effect: str) -> Callable[..., None]:
    def refuse(*_: object) -> None:
        if sys.platform != "win32" or not sys._getframe(2).f_code.co_name.endswith("socketpair"):
            _refuse(effect)

    return refuse


def install(policy: Policy) -> None:
    files = _Files(policy)

    def entries(places: list[tuple[int, int]]) -> Callable[..., None]:
        def check(*arguments: Any) -> None:
            for path, descriptor in places:
                files.change_entry(arguments[path], arguments[descriptor])

        return check

    checks: dict[str, Callable[..., None]] = {
        "open": files.open,
        "os.mkdir": files.make_folder,
        "sqlite3.connect": files.database,
        "socket.__new__": _new_socket,
        "os.kill": _kill,
        **dict.fromkeys(_CHANGES_TARGET.split(), files.change),
        **{event: entries(places) for event, places in _CHANGES_ENTRY.items()},
        **{event: _refusal(effect) for effect, events in _REFUSED_EVENTS.items() for event in events.split()},
    }

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in checks and not _lifted:
            checks[event](*arguments)

    sys.addaudithook(hook)
    if sys.platform != "win32":
        import _posixsubprocess

        # multiprocessing starts processes through this, and it raises no audit event.
        vars(_posixsubprocess)["fork_exec"] = _refusal(PROCESS)
