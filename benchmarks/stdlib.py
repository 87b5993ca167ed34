"""Runs the function finder and hasher over the standard library, and checks that reformatting alters no hash.

Usage: python benchmarks/stdlib.py
"""

import ast
import sys
import sysconfig
import time
import warnings
from pathlib import Path

from verifybot_hook.changes.modules import Module, Parser
from verifybot_hook.config import Config
from verifybot_hook.store import Store

LIBRARY = Path(sysconfig.get_path("stdlib"))


def parse(path: Path, data: bytes) -> Module:
    return Parser(LIBRARY, Config(python=sys.executable), Store(None)).parse(path.name, data)


def hashes(module: Module) -> list[object]:
    return [module.top_level_code, [(unit["names"], unit["full_hash"]) for unit in module.functions]]


def reformat(text: str) -> bytes:
    """Drops comments, and rewrites layout, quotes, brackets, numbers and line endings."""
    return ast.unparse(ast.parse(text)).replace("\n", "\r\n").encode("utf-8-sig", "backslashreplace")


def is_python(data: bytes) -> bool:
    try:
        ast.parse(data)
    except (SyntaxError, ValueError):
        return False
    return True


def main() -> int:
    warnings.simplefilter("ignore")
    files = [path for path in sorted(LIBRARY.rglob("*.py")) if "site-packages" not in path.parts]
    functions = lines = invalid = 0
    seconds, faults = 0.0, []
    for path in files:
        data, started = path.read_bytes(), time.process_time()
        module = parse(path, data)
        seconds += time.process_time() - started
        functions, lines = functions + len(module.functions), lines + len(module.lines)
        if not module.problem:
            if hashes(module) != hashes(parse(path, reformat(module.text))):
                faults.append(f"{path}: reformatting altered a hash")
        elif is_python(data):
            faults.append(f"{path}: {module.problem}")
        else:
            invalid += 1
    print(*faults, sep="\n")
    print(
        f"Python {sys.version.split()[0]}: {len(files):,} files, {lines:,} lines and {functions:,} functions "
        f"in {seconds:.1f} s of CPU. {invalid} files are invalid on purpose. {len(faults)} faults."
    )
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
