"""profready's audit as a pyinfra fact: `host.get_fact(Readiness)`."""

from contextvars import ContextVar
from typing import Any

from pyinfra.api import FactBase, Host, State
from pyinfra.api.exceptions import MissingCommandError
from pyinfra.api.state import StateStage

from profready.deploys import report_on
from profready.deploys.hosts import invocation_of, job_for
from profready.model.finding import Finding, Status
from profready.reports import json
from profready.reports.audit import addressed

Findings = dict[str, dict[str, Any]]

_findings: ContextVar[Findings] = ContextVar("findings")


class Readiness(FactBase[Findings]):
    """Each check's finding, as in the JSON report. If the host cannot be audited, each is `unknown` and says why.

    The audit is no command of pyinfra's, which would show a sudo password in the host's process list.
    """

    def check_preconditions(self, state: State, host: Host) -> str | None:
        job, invocation = job_for(host, {}), invocation_of(host)
        report = addressed(report_on(host, job), invocation)
        findings = report.findings or [Finding(Status.UNKNOWN, str(report.error), check=check) for check in job.checks]
        _findings.set({finding.check: json.as_data(finding, invocation) for finding in findings})
        # Given a reason, pyinfra runs nothing and takes `default`. While operations execute, it takes none.
        if state.current_stage != StateStage.Execute:
            return "profready has audited the host"
        if (
            host.data.get("_sudo_password")
            or state.config.SUDO_PASSWORD
            or host.connector_data.get("prompted_sudo_password")
        ):
            # This is the one way left to `default`. pyinfra logs a warning for it.
            raise MissingCommandError("none is needed; the fact is whole, and this keeps the sudo password private")
        return None

    def command(self) -> str:
        return "echo audited"

    def process(self, output: list[str]) -> Findings:
        return self.default()

    @staticmethod
    def default() -> Findings:
        return _findings.get({})
