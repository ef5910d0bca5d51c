"""Print the table of whole commands in docs/performance.md: ``python -m benchmarks.commands``."""

import os
import shlex
import sys
import time
from tempfile import TemporaryDirectory

from benchmarks.inputs import DATA
from benchmarks.record import TURNS

COMMANDS = (
    "inspect",
    "compare",
    "compare --area Beat",
    "evaluate --type burglary --treated District=8 --start 2014-07 --end 2014-12",
    "hotspots",
    "hotspots --type burglary --last 90d",
    "alerts --type burglary",
    "forecast --type burglary",
    "classify",
)


def measure(command: str) -> tuple[float, float]:
    """The seconds and the peak memory in GB (on Linux) of one run on Chicago's four files."""
    with TemporaryDirectory() as out:
        words = [*shlex.split(command), str(DATA / "chicago" / "crimes"), "--out", out]
        silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        start = time.perf_counter()
        child = os.posix_spawn(
            sys.executable, [sys.executable, "-m", "fastcrime", *words], os.environ, file_actions=silent
        )
        _, status, usage = os.wait4(child, 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit(f"fastcrime {command} failed.")
    return seconds, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    print("| Command | Seconds | Peak memory, GB |\n|---|---|---|")
    for command in COMMANDS:
        seconds, memory = zip(*(measure(command) for _ in range(TURNS)), strict=True)
        print(f"| `{command}` | {min(seconds):.1f} to {max(seconds):.1f} | {max(memory):.1f} |", flush=True)


if __name__ == "__main__":
    main()
