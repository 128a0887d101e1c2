#!/usr/bin/python3
"""A stand-in nsys and ncu, which record a kernel only if the stand-in libcuda saw one launched.

Like the real ones, they exit 0 with nothing collected, and make files in TMPDIR and HOME.
"""

import fcntl
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

arguments, tool = sys.argv[1:], Path(sys.argv[0]).name
if "--version" in arguments or "--help" in arguments:
    sys.exit(print("NVIDIA Nsight Systems version 2023.2.3.1" if tool == "nsys" else "Version 2023.2.2.0"))

folder = Path(os.environ["TMPDIR"], "nvidia", "nsight_systems" if tool == "nsys" else "nsight_compute")
folder.mkdir(parents=True, exist_ok=True)
Path(os.environ["HOME"], "Documents", tool).mkdir(parents=True, exist_ok=True)
if Path("/etc/hang").exists():
    subprocess.Popen(["sleep", "infinity"], start_new_session=True).wait()
if Path("/etc/crash-once").exists() and not Path("crashed").exists():
    Path("crashed").touch()
    sys.exit("Connection to Agent lost. This is most likely a bug. Internal reason: 'End of file'.")

log = Path("launch.log").absolute()
log.unlink(missing_ok=True)
target = arguments[-3:] if "-c" in arguments else arguments[-1:]
subprocess.run(target, env=os.environ | {"LAUNCH_LOG": str(log)}, check=True)

if tool == "ncu":
    try:
        with (folder / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
    except OSError:
        sys.exit(f"==ERROR== Failed to open/create lock file {folder}/lock. Please check that this process has write")
    if os.geteuid() and "RmProfilingAdminOnly: 1" in Path("/proc/driver/nvidia/params").read_text():
        print(
            "==ERROR== ERR_NVGPUCTRPERM - The user does not have permission to access NVIDIA GPU Performance Counters"
        )
    elif log.exists():
        print('"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"')
        print(f'"0","kernel","{arguments[arguments.index("--metrics") + 1]}","cycle","4,812"')
else:
    with sqlite3.connect(f"{arguments[arguments.index('-o') + 1]}.sqlite") as report:
        report.execute("CREATE TABLE DIAGNOSTIC_EVENT (text)")
        if "--sample=none" not in arguments:
            report.execute("CREATE TABLE COMPOSITE_EVENTS AS SELECT 1 AS cpuCycles")
        elif Path("/etc/driver-too-new").exists():
            reason = "Installed CUDA driver version (13.0) is not supported by this build of Nsight Systems."
            report.execute("INSERT INTO DIAGNOSTIC_EVENT VALUES (?)", [reason])
        elif log.exists():
            report.execute('CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT 1 AS start, 2 AS "end"')
