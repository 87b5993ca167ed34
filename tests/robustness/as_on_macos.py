"""Runs the command with its main process on the macOS path: `as_on_macos.py LIBRARY NETSTAT ARGUMENT...`.

The workers are still Linux processes, so Landlock confines them as well.
"""

import sys
import sysconfig
from importlib import import_module

# These load native code by platform.
for name in ("ctypes", "multiprocessing", "psutil", "subprocess", "urllib.request", "uuid", "hypothesis"):
    import_module(name)
sysconfig.get_config_vars()
sys.platform = "darwin"

seatbelt = import_module("verifybot_hook.execution.seatbelt")
seatbelt.LIBRARY, seatbelt.NETSTAT, *arguments = sys.argv[1:]
sys.exit(import_module("verifybot_hook.cli").main(arguments))
