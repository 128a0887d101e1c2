"""Timing whole processes."""

import os
import statistics
import subprocess
import tempfile
import time
from typing import NamedTuple

from lab.controller import PROJECT


class Run(NamedTuple):
    seconds: float
    megabytes: float
    processor: float  # the seconds of it and of its children


def measure(lab, command, repeats):
    """The median time and the peak memory. Exit status 1 is profready's "not ready"."""
    runs = [_once([str(word) for word in command], lab.environment) for _ in range(repeats)]
    return Run(
        statistics.median(run.seconds for run in runs),
        max(run.megabytes for run in runs),
        statistics.median(run.processor for run in runs),
    )


def _once(command, environment):
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=PROJECT, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        assert process.returncode in ((0, 1) if "profready" in command else (0,)), log.read()[-3000:]
    return Run(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def ratio(what, above, below):
    print(f"{what}: {above / below:.2f} ({above:.3f} s / {below:.3f} s)", flush=True)
