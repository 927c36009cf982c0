"""Running commands in turn, and putting their costs into words."""

import os
import shlex
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

LIMIT_SECONDS = 60
SLOW_SECONDS = 8


class Failure(Exception):
    """A command failed, or ran past the limit."""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def output_of(command: str) -> str:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise Failure(f"`{command}` failed: {done.stderr.strip()[-300:]}")
    return done.stdout


def start(command: str) -> "subprocess.Popen[bytes]":
    """Starts a command in a process group of its own, with its output discarded."""
    with open("stderr", "wb") as errors:
        return subprocess.Popen(
            shlex.split(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )


def stop(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def cost_of(command: str) -> Cost:
    # A direct child would start with this interpreter's peak memory, so time(1) stands between.
    began = time.monotonic()
    process = start(f"/usr/bin/time -o peak -f %M {command}")
    timer = threading.Timer(LIMIT_SECONDS, os.killpg, (process.pid, signal.SIGKILL))
    timer.start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - began
    finally:
        timer.cancel()
        stop(process)
    if wall >= LIMIT_SECONDS:
        raise Failure(f"`{command}` ran for more than {LIMIT_SECONDS} s")
    if status:
        raise Failure(f"`{command}` failed: {Path('stderr').read_text().strip()[-300:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, int(Path("peak").read_text()) * 1024 / 1e6)


def in_turn(rounds: int, *commands: str) -> list[list[Cost]]:
    """The costs of each command. One that is slow runs only once."""
    costs: list[list[Cost]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, earlier in zip(commands, costs):
            if not earlier or earlier[0].wall < SLOW_SECONDS:
                earlier.append(cost_of(command))
    return costs


def walls(costs: Sequence[Cost]) -> list[float]:
    return [cost.wall for cost in costs]


def memory(costs: Sequence[Cost]) -> float:
    return statistics.median(cost.megabytes for cost in costs)


def seconds(values: Sequence[float]) -> str:
    value = statistics.median(values)
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def time_and_memory(costs: Sequence[Cost]) -> str:
    return f"{seconds(walls(costs))}, {memory(costs):.0f} MB"


def ratio(above: Sequence[float], below: Sequence[float]) -> str:
    """The ratio of the medians, and the range that the extremes allow."""
    middle = statistics.median(above) / statistics.median(below)
    digits = 1 if middle >= 3 else 2
    low, high = min(above) / max(below), max(above) / min(below)
    return f"{middle:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"


def size(count: float) -> str:
    for unit, factor in ("GB", 1e9), ("MB", 1e6):
        if count >= factor:
            return f"{count / factor:.1f} {unit}"
    return f"{count / 1e3:.0f} kB"
