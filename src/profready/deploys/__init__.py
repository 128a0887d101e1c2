"""profready for pyinfra: call `profiling()` or `audit()` from any deploy file."""

from collections.abc import Iterable
from contextlib import closing

from pyinfra.api import Host
from pyinfra.api.operation import OperationMeta

from profready.checks import Job
from profready.deploys.fixing import add_fixes
from profready.deploys.hosts import current_host, fail_host, job_for, root_deploy, shell_for, show
from profready.engine import audit as auditing
from profready.model.finding import Exit, HostReport
from profready.reports import text
from profready.transport.errors import HostError

_FOR_OPERATIONS = ("_if", "_ignore_errors", "_timeout", "_retries", "_run_once", "_serial", "_parallel")


@root_deploy("profready")
def profiling(checks: Iterable[str] | None = None, **policy: object) -> OperationMeta:
    """Fixes the host. Other keywords are policy keys without `profready_`; the inventory's own win over them."""
    host = current_host()
    return add_fixes(host, job_for(host, policy, checks), "profiling")


@root_deploy("profready", refused=_FOR_OPERATIONS)
def audit(checks: Iterable[str] | None = None, **policy: object) -> None:
    """Changes nothing, and fails the host unless it is ready. It is no operation, so it works with --dry too."""
    host = current_host()
    report = report_on(host, job_for(host, policy, checks))
    show(host, report)
    host.log(text.tally([report]))
    if report.exit is not Exit.READY:
        fail_host(host)


def report_on(host: Host, job: Job) -> HostReport:
    try:
        with closing(shell_for(host, job)) as shell:
            return auditing.audit(shell, job).report
    except HostError as error:
        return job.failed(error)
