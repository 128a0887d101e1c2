"""Probes one host, and judges it."""

from profready.checks import Assessment, Job, judge
from profready.engine import probe
from profready.model.snapshot import BadSnapshot, Snapshot
from profready.model.text import decode
from profready.transport.errors import HostError, TimedOut
from profready.transport.shell import NOEXEC, Shell


def audit(shell: Shell, job: Job) -> Assessment:
    try:
        stream = shell.run(probe.script(job.checks, job.policy), job.policy.timeout * 0.9)
    except TimedOut as error:
        if not (stream := error.received):
            raise
    if not stream:
        raise HostError(_why_no_probe(shell, job))
    try:
        return judge(job, Snapshot(stream))
    except BadSnapshot as error:
        raise HostError(str(error)) from None


def _why_no_probe(shell: Shell, job: Job) -> str:
    complaint = decode(shell.run("env true 2>&1", job.policy.timeout))
    return (
        NOEXEC
        if "Permission denied" in complaint
        else "the probe did not start; it needs /proc, and util-linux's setsid"
    )
