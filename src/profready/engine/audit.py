"""Probes one host, and judges it."""

from profready.checks import Assessment, Job, judge
from profready.engine import probe
from profready.model.snapshot import BadSnapshot, Snapshot
from profready.transport.errors import HostError, TimedOut
from profready.transport.shell import Shell


def audit(shell: Shell, job: Job) -> Assessment:
    try:
        stream = shell.run(probe.script(job.checks, job.policy), job.policy.timeout * 0.9)
    except TimedOut as error:
        if not (stream := error.received):
            raise
    if not stream:
        raise HostError("the probe did not start; it needs setsid, from util-linux, and /proc")
    try:
        return judge(job, Snapshot(stream))
    except BadSnapshot as error:
        raise HostError(str(error)) from None
