"""ncu: the Nsight Compute that users and sudo get runs and suits the host."""

from profready.checks.shared import on_path
from profready.checks.shared.check import Check

CHECK = Check(
    id="ncu",
    order=50,
    holds="the ncu on a user's PATH and under sudo runs, and suits the platform, driver and GPU",
    rationale="An ncu that is newer than the driver cannot connect to it, and each release drops old GPUs.",
    evidence=on_path.evidence("ncu"),
    judge=lambda machine: on_path.judge(machine, "ncu"),
    follows=on_path.follows,
    owned=lambda machine: on_path.owned(machine, "ncu"),
    leftovers=lambda machine: on_path.leftovers(machine, "ncu"),
    bears_on=("gpu-counter",),
)
