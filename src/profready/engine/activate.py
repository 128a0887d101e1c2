"""Makes a pending driver option live: by a reload now, by a reload at the first idle moment, or by a reboot."""

import time
from enum import IntEnum, StrEnum
from typing import NamedTuple

import gevent
from msgspec.structs import replace

from profready.checks import CHECKS, Assessment, Job
from profready.checks.shared.machine import Machine
from profready.checks.shared.secure_path import unsafe_folder
from profready.engine import transaction
from profready.engine.apply import APPLY
from profready.engine.audit import audit
from profready.engine.change import Plan, Task, change
from profready.model.finding import Finding, HostReport, Outcome, Status
from profready.model.records import outputs
from profready.model.script import call, compact
from profready.model.snapshot import Snapshot
from profready.model.step import Command, Fix
from profready.model.target import Ssh
from profready.resources import modprobe, reload
from profready.resources.files import OUR_FOLDER, File
from profready.transport.errors import HostError
from profready.transport.shell import Shell

CHECK, _OPTION = next((check.id, check.driver_option) for check in CHECKS.values() if check.driver_option)
BOOT_SECONDS = 900
_ASKING_SECONDS = 200
_RELOAD_SECONDS = 1200
_RESETS = "clocks, power limits and modes that were set with nvidia-smi go back to their defaults"


class Way(StrEnum):
    NOW = "now"
    WHEN_IDLE = "when-idle"
    REBOOT = "reboot"


class Result(IntEnum):
    """As reload.sh returns them."""

    DONE = 0
    FAILED = 1
    BUSY = 3
    REFUSED = 4


class Answer(NamedTuple):
    result: Result
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return "; ".join(self.lines)[-600:]


class Prospect(NamedTuple):
    report: HostReport
    plan: tuple[str, ...] = ()  # empty where there is nothing to do, or the report says why it cannot be done


def survey(shell: Shell, job: Job, way: Way) -> Prospect:
    """What `activate` would do. It changes nothing."""
    assessment = audit(shell, job)
    if not _awaits_load(assessment) or (way is Way.WHEN_IDLE and not _arming(assessment)):
        return Prospect(assessment.report)
    if obstacle := _obstacle(job, assessment.machine, way):
        return Prospect(_held_back(assessment.report, Answer(Result.REFUSED, (obstacle,)), way))
    answer = _ask(shell, _survey_command(assessment.machine, way))
    if answer.result:
        return Prospect(_held_back(assessment.report, answer, way))
    if way is Way.REBOOT:
        return Prospect(assessment.report, (*answer.lines, "reboot, wait, and check"))
    first = [f"leave the timer {reload.NAME}, which does the rest once the GPU is idle"] if way is Way.WHEN_IDLE else []
    return Prospect(assessment.report, (*first, *answer.lines, _RESETS))


def activate(shell: Shell, job: Job, way: Way, boot_seconds: int = BOOT_SECONDS) -> HostReport:
    """For a host that `survey` gave a plan. All is asked again, since time has passed."""
    assessment = audit(shell, job)
    if not _awaits_load(assessment):
        return assessment.report
    if way is Way.WHEN_IDLE:
        report = change(shell, job, Task(_arming, APPLY.journalled, _not_armed), assessment=assessment)
        return replace(report, outcomes=tuple(outcome for outcome in report.outcomes if not outcome.done))
    command = ("reboot_host",) if way is Way.REBOOT else ("reload_driver", *_arguments(assessment.machine))
    answer = _carry_out(shell, assessment.machine.snapshot, command)
    if answer.result:
        return _held_back(assessment.report, answer, way)
    if way is Way.NOW:
        return _checked(audit(shell, job), "reload")

    boot_id, *slurm = answer.lines[-1].split()
    deadline = time.monotonic() + boot_seconds
    _await_host(shell, ("has_booted", boot_id), deadline)
    report = _checked(audit(shell, job), "reboot")
    if slurm and report.outcomes[0].done:
        _await_host(shell, ("back_to_slurm",), deadline)
        return _checked(audit(shell, job), "reboot")
    return report


def halted(report: HostReport, failed: str) -> HostReport:
    return _passed_over(report, f"not tried: the rollout stopped at {failed}", "Mend that, and run this again.")


def _passed_over(report: HostReport, why: str, advice: str) -> HostReport:
    return replace(report, findings=(replace(_finding(report), detail=why, advice=advice),))


def _finding(report: HostReport) -> Finding:
    return next(finding for finding in report.findings if finding.check == CHECK)


def _awaits_load(assessment: Assessment) -> bool:
    return _finding(assessment.report).status is Status.PENDING and _OPTION.is_open(assessment.machine) is not None


def _obstacle(job: Job, machine: Machine, way: Way) -> str | None:
    if way is Way.REBOOT and not isinstance(job.target.route, Ssh):
        return "profready reboots only hosts that it reaches by SSH"
    if way is Way.WHEN_IDLE and (unsafe := unsafe_folder(machine, OUR_FOLDER)):
        return unsafe.summary
    return None


def _held_back(report: HostReport, answer: Answer, way: Way) -> HostReport:
    if answer.result is Result.FAILED:
        return replace(report, outcomes=(Outcome(CHECK, False, answer.text),))
    if answer.result is Result.REFUSED:
        return _passed_over(report, f"refused: {answer.text}", "Remove the cause and run this again, or reboot.")
    waiting = "" if way is Way.REBOOT else ", or have it done then with `profready activate INVENTORY --when-idle`"
    return _passed_over(report, f"busy: {answer.text}", f"Run this again when the work is done{waiting}.")


def _checked(after: Assessment, what: str) -> HostReport:
    finding = _finding(after.report)
    is_done = finding.status is not Status.UNKNOWN and (
        _OPTION.is_open(after.machine) == _OPTION.wants_open(after.machine)
    )
    detail = "" if is_done else f"after the {what}, {finding.summary}"
    return replace(after.report, outcomes=(Outcome(CHECK, is_done, detail),))


def _arguments(machine: Machine) -> list[str]:
    return ["open" if _OPTION.wants_open(machine) else "closed", *_driver_names(machine)]


def _driver_names(machine: Machine) -> list[str]:
    return list(modprobe.real_names(machine.snapshot, "nvidia"))


def _arming(assessment: Assessment) -> Plan:
    machine = assessment.machine
    if not _awaits_load(assessment):
        return ()
    service = machine.render("activate.service", program=reload.PROGRAM, arguments=" ".join(_arguments(machine)))
    steps = machine.steps(
        File(reload.PROGRAM, machine.render("program.sh", program=reload.timer_program()), 0o755),
        File(reload.SERVICE, service),
        File(reload.TIMER, machine.render("activate.timer")),
        reload.IdleTimer(True),
    )
    return (Fix(CHECK, steps),) if any(step.changes for step in steps) else ()


def _not_armed(_: Fix, after: Assessment) -> str | None:
    is_lost = _awaits_load(after) and reload.waits_to_open(after.machine.snapshot) is None
    return f"the timer is gone; `journalctl -u {reload.NAME}` on the host says why" if is_lost else None


def _survey_command(machine: Machine, way: Way) -> Command:
    if way is Way.REBOOT:
        return ("plan_reboot",)
    return "plan_reload", "may_reload" if way is Way.NOW else "may_wait", *_driver_names(machine)


def _ask(shell: Shell, command: Command) -> Answer:
    return _answer(shell.run(compact(reload.REBOOT) + call("answer", *command), _ASKING_SECONDS))


def _carry_out(shell: Shell, snapshot: Snapshot, command: Command) -> Answer:
    """Like a transaction, it takes the host's lock, and goes on to its end if the controller goes away."""
    stream = shell.run(transaction.in_turn(snapshot, call("answer", *command), reload.REBOOT), _RELOAD_SECONDS)
    transaction.require_turn(stream)
    return _answer(stream)


def _answer(stream: bytes) -> Answer:
    status, text = outputs(stream, "activation").get("", (Result.FAILED, "it was cut off"))
    return Answer(Result(status) if status in list(Result) else Result.FAILED, tuple(text.splitlines()))


def _await_host(shell: Shell, command: Command, deadline: float) -> None:
    """Asks over a new connection each time, until the answer is other than "busy"."""
    while True:
        gevent.sleep(3)
        shell.close()
        try:
            answer = _ask(shell, command)
        except HostError as error:
            answer = Answer(Result.BUSY, (str(error),))
        if answer.result is Result.DONE:
            return
        if answer.result is not Result.BUSY or time.monotonic() > deadline:
            raise HostError(f"it did not come back from its reboot: {answer.text}")
