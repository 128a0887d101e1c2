"""`profready activate` for pyinfra: call `activate()` from any deploy file."""

from collections.abc import Generator
from contextlib import closing

from pyinfra.api import DeployError, FunctionCommand, Host, State, operation

from profready.checks import Job
from profready.deploys.hosts import current_host, fail_host, job_for, root_deploy, shell_for, show
from profready.engine import activate as activation
from profready.engine.activate import Prospect, Way
from profready.model.finding import HostReport
from profready.model.text import listed, printable
from profready.transport.errors import HostError
from profready.transport.shell import Shell

_failed: list[str] = []  # the hosts that stopped this run's rollout


@root_deploy("profready", refused=("_parallel", "_ignore_errors"))
def activate(way: str = "now", batch: int = 1, **policy: object) -> None:
    """Makes a pending driver option live. `way` is now, when-idle or reboot; other keywords are as for `profiling`."""
    if way not in list(Way):
        raise DeployError(f"no host was changed. The way to activate is {way!r}, not one of {listed(list(Way))}")
    if not isinstance(batch, int) or batch < 1:
        raise DeployError(f"no host was changed. The batch is {batch!r}, not a whole number from 1")
    host = current_host()
    job = job_for(host, policy, activation.CHECK)
    shell = shell_for(host, job)
    at_once = 0 if way == Way.WHEN_IDLE else batch  # 0: all
    _activate(shell=shell, job=job, way=Way(way), name="activate", _ignore_errors=True, _parallel=at_once)


@operation()
def _activate(shell: Shell, job: Job, way: Way) -> Generator[FunctionCommand]:
    def carry_out(state: State, host: Host) -> bool:  # pyinfra heeds the result only of a function with these arguments
        try:
            with closing(shell):
                report = activation.activate(shell, job, way)
        except HostError as error:
            report = job.failed(error)
        _show(host, report)
        if report.has_failed:
            _failed.append(host.name)
        return not report.has_failed

    host = current_host()
    try:
        with closing(shell):
            report, plan = activation.survey(shell, job, way)
    except HostError as error:
        report, plan = Prospect(job.failed(error))
    if plan and _failed and way is not Way.WHEN_IDLE:
        report, plan = Prospect(activation.halted(report, listed(_failed)))
    if not plan:
        _show(host, report)
        return
    for line in plan:
        host.log(printable(line))
    yield FunctionCommand(carry_out, (), {})


def _show(host: Host, report: HostReport) -> None:
    show(host, report)
    if report.has_failed:
        fail_host(host)
