"""Fuzzes each of our parsers for a while, guided by coverage. A crash, 5 s on one input or 2 GB is a fault.

Usage: pip install atheris; python benchmarks/fuzz.py [--seconds 60] [PARSER ...]
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "robustness"))
with atheris.instrument_imports(include=["verifybot_hook"]):
    from parser_checks import SAMPLES

CHECKS = {check.__name__: check for check in SAMPLES}


def fuzz(name: str, seconds: int, folder: Path) -> None:
    """libFuzzer ends the process when it is done."""
    for number, sample in enumerate(SAMPLES[CHECKS[name]]):
        (folder / f"sample-{number}").write_text(sample, "utf-8")
    options = [f"-max_total_time={seconds}", "-seed=1", "-timeout=5", "-max_len=2000", "-print_final_stats=1"]
    atheris.Setup(
        [sys.argv[0], *options, f"-artifact_prefix={folder}/", str(folder)],
        lambda data: CHECKS[name](data.decode("utf-8", "replace")),
    )
    atheris.Fuzz()


def survives(name: str, seconds: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, __file__, name, "--seconds", str(seconds), "--corpus", folder]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        faults = [file.read_bytes() for file in Path(folder).glob("[cto]*-*")]  # crash, timeout or oom
    runs = re.search(r"number_of_executed_units: (\d+)", done.stderr)
    print(f"{name}: {int(runs[1]) if runs else 0:,} inputs, {'FAILED' if done.returncode else 'no fault'}")
    if done.returncode:
        print(*faults, done.stdout[-2000:] or done.stderr[-2000:], sep="\n")
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parsers", nargs="*", metavar="PARSER", default=list(CHECKS), help=", ".join(CHECKS))
    parser.add_argument("--seconds", type=int, default=60, help="for each parser")
    parser.add_argument(
        "--corpus", type=Path, help="fuzz one parser in this process, keeping its inputs here"
    )
    args = parser.parse_args()
    if unknown := set(args.parsers) - set(CHECKS):
        parser.error(f"no such parser: {', '.join(unknown)}")
    if args.corpus:
        fuzz(args.parsers[0], args.seconds, args.corpus)
    results = [survives(name, args.seconds) for name in args.parsers]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
