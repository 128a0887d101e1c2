"""From a bare operating system to ready: call `new_node()` from any deploy file."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager

from msgspec.structs import replace
from pyinfra.api import FunctionCommand, Host, State, operation

from profready.checks import Job
from profready.deploys.fixing import add_fixes
from profready.deploys.hosts import current_host, job_for, root_deploy, shell_for
from profready.engine import packages, provision
from profready.engine.audit import audit
from profready.engine.change import change
from profready.model.files import Unread
from profready.model.text import printable
from profready.resources import accounts
from profready.transport.errors import HostError
from profready.transport.shell import Shell

# Audits the host, logs what it is about to do, and gives the way to do it; None if there is nothing to do.
Stage = Callable[[Host, Shell, Job], Callable[[], None] | None]


@root_deploy("new node")
def new_node(**policy: object) -> None:
    """Keywords are policy keys without `profready_`; the inventory's own win over them."""
    host = current_host()
    job = job_for(host, {"install": True} | policy)
    job = replace(job, policy=replace(job.policy, new_node=True))
    brief = replace(job, checks=(provision.CHECK,))

    _stage(stage=_group, shell=shell_for(host, job), job=brief, name="group and members")
    # The driver's packages put modprobe.d into the initramfs, so its first load already has the option.
    add_fixes(host, replace(job, checks=provision.BEFORE_DRIVER), "before the driver")
    _stage(stage=_driver, shell=shell_for(host, job), job=brief, name="driver packages")
    add_fixes(host, job, "profiling")


def _group(host: Host, shell: Shell, job: Job) -> Callable[[], None] | None:
    assessment = audit(shell, job)
    plan = provision.ACCOUNTS.plan(assessment)
    for user, why in accounts.left_out(assessment.machine.snapshot, job.policy.group, job.policy.members).items():
        host.log(f"{user} cannot be added to {job.policy.group}: {why}")
    for step in (step for fix in plan for step in fix.steps):
        host.log(step.after.describe())

    def add() -> None:
        for outcome in change(shell, job, provision.ACCOUNTS, plan).outcomes:
            if not outcome.done:
                raise HostError(outcome.detail)

    return add if plan else None


def _driver(host: Host, shell: Shell, job: Job) -> Callable[[], None] | None:
    if not job.policy.driver_packages:
        return None
    platform = audit(shell, job).machine.platform
    if platform.kind != "server" or platform.container:
        host.log(printable(f"no driver package is installed here, as the driver comes from outside ({platform.title})"))
        return None
    missing = packages.missing(shell, job.policy.driver_packages)
    if not missing:
        return None
    host.log(printable(f"install {' '.join(missing)}; a rollback leaves them"))
    return lambda: packages.install(shell, missing)


@operation()
def _stage(stage: Stage, shell: Shell, job: Job) -> Generator[FunctionCommand]:
    def run(state: State, host: Host) -> bool:  # pyinfra heeds the result only of a function with these arguments
        with _logging_errors(host, shell):
            if work:
                work()
                return True
        return False

    work, is_needless = None, False
    with _logging_errors(current_host(), shell):
        work = stage(current_host(), shell, job)
        is_needless = work is None
    if not is_needless:
        yield FunctionCommand(run, (), {})


@contextmanager
def _logging_errors(host: Host, shell: Shell) -> Iterator[None]:
    try:
        yield
    except (HostError, Unread) as error:
        host.log(printable(str(error)))
    finally:
        shell.close()
