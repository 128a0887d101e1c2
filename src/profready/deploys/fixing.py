"""The one operation that fixes a host."""

from collections.abc import Generator
from contextlib import closing

import click
from pyinfra.api import FunctionCommand, Host, State, operation
from pyinfra.api.operation import OperationMeta

from profready.checks import Assessment, Job
from profready.deploys.hosts import fail_host, invocation_of, shell_for, show
from profready.engine.apply import APPLY
from profready.engine.audit import audit
from profready.engine.change import Plan, change
from profready.model.finding import HostReport, Status
from profready.model.text import printable
from profready.reports import plan as plan_report
from profready.transport.errors import HostError


def add_fixes(host: Host, job: Job, name: str) -> OperationMeta:
    return _fix(run=_Run(host, job), name=name)


class _Run:
    """pyinfra calls an operation once to learn whether it would change anything, and again to carry it out."""

    def __init__(self, host: Host, job: Job) -> None:
        self.host, self.job, self.shell = host, job, shell_for(host, job)
        self.report = HostReport(job.name)
        self.plan: Plan = ()
        self._assessment: Assessment | None = None
        self._approved: Plan | None = None

    def preview(self) -> None:
        with closing(self.shell):
            self._audit()
        self._approved, self._assessment = self.plan, None
        self._show_plan()
        show(self.host, self.report, skip=Status.DRIFT)

    def prepare(self) -> None:
        earlier = (op.operation_meta for op in self.host.state.ops[self.host].values())
        if self._approved is None or any(meta.is_complete() and meta.did_change() for meta in earlier):
            # Nothing was previewed, or the deploy's own operations have changed the host since.
            self._approved = None
            self._audit()
            self._show_plan()
        elif self._approved or self.report.error:
            self._audit()

    def carry_out(self) -> bool:
        try:
            if not self.report.error:
                self.report = change(self.shell, self.job, APPLY, self._approved, self._assessment)
        except HostError as error:
            self.report = self.job.failed(error)
        self.finish()
        return not self.report.has_failed

    def finish(self) -> None:
        self.shell.close()
        self._assessment = None
        show(self.host, self.report)

    def _audit(self) -> None:
        try:
            self._assessment = audit(self.shell, self.job)
            self.report, self.plan = self._assessment.report, APPLY.plan(self._assessment)
        except HostError as error:
            self.report, self.plan = self.job.failed(error), ()

    def _show_plan(self) -> None:
        summaries = {finding.check: finding.summary for finding in self.report.findings}
        for check, lines in plan_report.entries(self.plan, invocation_of(self.host), diff=self.host.state.config.DIFF):
            for line in (f"{click.style(check, bold=True)}: {printable(summaries[check])}", *lines):
                self.host.log(line)


@operation()
def _fix(run: _Run) -> Generator[FunctionCommand]:
    def carry_out(state: State, host: Host) -> bool:  # pyinfra heeds the result only of a function with these arguments
        return run.carry_out()

    host = run.host
    if host.state.is_executing:
        run.prepare()
    else:
        run.preview()
        arguments = host.current_op_global_arguments
        if run.report.error and not (arguments and arguments["_ignore_errors"]):
            fail_host(host)
            return
    if run.plan or run.report.error:
        yield FunctionCommand(carry_out, (), {})
    elif host.state.is_executing:
        run.finish()
