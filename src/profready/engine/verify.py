"""Really profiles on a host, as one of its users, and judges what came back."""

import base64
import re
import secrets
import sqlite3
import tempfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict

from profready.checks import CHECKS, Assessment, Job
from profready.checks.shared.machine import Machine
from profready.checks.shared.profilers import on_path
from profready.engine.audit import audit
from profready.explain import Cause, causes_of
from profready.explain.narrowing import narrow
from profready.explain.reading import BadInput, read_file
from profready.explain.signatures import suspect
from profready.model.files import Unread
from profready.model.proof import Proof, ProofStatus, Reason, Verification
from profready.model.records import KILLED, outputs
from profready.model.script import Script, call, compact
from profready.nvidia import recordings, workload
from profready.nvidia.releases import Tool
from profready.resources import COMMON
from profready.transport.errors import HostError
from profready.transport.shell import Shell

SCRIPT = Script.beside(__file__, "verify.sh", COMMON)
TRIALS = Script.beside(__file__, "trials.sh", COMMON)
_ROOT = "root"
_ROOT_PATH = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"]
_TRIALS, _ATTEMPTS, _SECONDS_BESIDES = 4, 4, 120
_MAX_REPORT = 64 << 20


class _Capability(NamedTuple):
    tool: Tool
    wanted: str  # what has to come back


_CAPABILITIES = {
    "cpu-samples": _Capability("nsys", "CPU sample"),
    "cuda-kernel": _Capability("nsys", "CUDA kernel"),
    "gpu-counter": _Capability("ncu", "counter value"),
}
_COUNTS: dict[str, Callable[[Path], int]] = {"cpu-samples": recordings.cpu_samples, "cuda-kernel": recordings.kernels}


def verify(shell: Shell, job: Job, user: str | None, seconds: int) -> Verification:
    """`seconds` is the limit for each run of a profiler."""
    assessment, note = audit(shell, job), None
    try:
        if user is None and assessment.machine.platform.nvgpu:
            user, note = _ROOT, "On Jetson and DRIVE boards up to Orin the profilers need root."
        script = _script(assessment.machine, user, seconds)
    except Unread as gap:
        raise HostError(str(gap)) from None
    stream = shell.run(script, _TRIALS * _ATTEMPTS * seconds + _SECONDS_BESIDES)
    replies = outputs(stream, "verify")
    if "refused" in replies:
        raise HostError(replies["refused"].text)
    if "ended" not in replies:
        raise HostError("the run was cut off before its end")
    trials = _Trials(stream, assessment, seconds)
    return Verification(job.name, None, replies["user"].text, note, tuple(map(trials.proof, _CAPABILITIES)))


def _script(machine: Machine, user: str | None, seconds: int) -> str:
    platform = machine.platform
    can_launch = platform.has_gpu and platform.arch in workload.ARCHITECTURES
    program = base64.b64encode(workload.program(platform.arch)).decode() if can_launch else ""
    if user == _ROOT:
        path, profilers = _ROOT_PATH, (_for_root(machine, "nsys"), _for_root(machine, "ncu"))
    else:
        path, profilers = [entry.folder for entry in machine.login.path], ("", "")
    trials = call("trials", seconds, _ATTEMPTS, secrets.token_hex(8), recordings.METRIC, program, *profilers)
    return compact(SCRIPT) + call("run_trials", user or "", ":".join(path), compact(TRIALS) + trials)


def _for_root(machine: Machine, tool: Tool) -> str:
    path = on_path(machine, tool)
    if path and (weakness := machine.tools.weakness(path)):
        raise HostError(f"{path} is not safe to run as root: {weakness}")
    return path or ""


class _Trials:
    def __init__(self, stream: bytes, assessment: Assessment, seconds: int) -> None:
        self._tools, self._runs, self._reports = (outputs(stream, name) for name in ("tool", "trial", "report"))
        self._assessment, self._seconds = assessment, seconds

    def proof(self, capability: str) -> Proof:
        tool = _CAPABILITIES[capability].tool
        platform, path, needs_gpu = (
            self._assessment.machine.platform,
            self._tools[tool].text,
            capability != "cpu-samples",
        )
        if not platform.has_gpu and (needs_gpu or not path):
            return Proof(capability, ProofStatus.SKIPPED, "no NVIDIA GPU" + ("" if needs_gpu else " and no nsys"))
        if not path:
            return self._failed(capability, f"{tool} is not on the user's PATH", f"{tool}: command not found")
        if capability in self._runs:
            return self._judged(capability, tool, path)
        if "cuda" not in self._runs:
            return Proof(capability, ProofStatus.UNKNOWN, f"there is no built-in CUDA workload for {platform.arch}")
        alone = self._runs["cuda"]
        summary = "CUDA does not work for this user, even without a profiler"
        detail = self._out_of_time("the workload") if alone.status == KILLED else _telling_line(alone.text)
        return Proof(capability, ProofStatus.FAILED, summary, detail, path, output=alone.text)

    def _judged(self, capability: str, tool: Tool, path: str) -> Proof:
        run, wanted = self._runs[capability], _CAPABILITIES[capability].wanted
        if tool == "ncu":
            count, diagnostics = recordings.counter(run.text), ""
            detail = f"{recordings.METRIC} is {count:,}"
        else:
            count, diagnostics = self._read_report(capability)
            detail = f"{count:,} in the report"
        if run.status == KILLED:
            return self._failed(capability, self._out_of_time(tool), run.text)
        if count and not run.status:
            return Proof(capability, ProofStatus.PASSED, f"{tool} records {wanted}s", detail, path)
        summary = f"{tool} exits with status {run.status}" if run.status else f"{tool} records no {wanted}"
        return self._failed(capability, summary, f"{run.text}\n{diagnostics}".strip())

    def _read_report(self, capability: str) -> tuple[int, str]:
        """How many were recorded, and the diagnostics, where nsys keeps its reasons."""
        if capability not in self._reports:
            return 0, ""
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, f"{capability}.sqlite")
            try:
                packed = base64.b64decode(self._reports[capability].text)
                report.write_bytes(zlib.decompressobj(wbits=31).decompress(packed, _MAX_REPORT))
                count = _COUNTS[capability](report)
                return count, "" if count else "".join(read_file(report))[-8000:]
            except (ValueError, zlib.error, sqlite3.Error, BadInput) as error:
                return 0, f"Its report cannot be used: {error}".replace(f"{folder}/", "")

    def _failed(self, capability: str, summary: str, output: str) -> Proof:
        tool = _CAPABILITIES[capability].tool
        # The first line tells `explain` whose words these are.
        named = [cause for cause in causes_of(f"{tool}:\n{output}") if cause.id != "unknown"]
        narrowed = narrow(named or self._suspects(capability), map(asdict, self._assessment.report.findings))
        causes: list[tuple[Cause, Mapping[str, Any]]] = [
            *narrowed.confirmed,
            *((cause, {}) for cause in narrowed.unsettled),
        ]
        causes = causes or [(cause, {}) for cause in narrowed.ruled_out]
        reasons = tuple(
            Reason(cause.id, cause.summary, found.get("advice") or cause.advice, found.get("summary"))
            for cause, found in causes
        )
        path = self._tools[tool].text or None
        detail = causes[0][0].line if named else _telling_line(output)
        return Proof(capability, ProofStatus.FAILED, summary, detail if path else None, path, reasons, output)

    def _suspects(self, capability: str) -> list[Cause]:
        """Where the profiler's words name no cause, those that the audit found in this capability's way."""
        checks = [check.id for check in CHECKS.values() if capability in check.bears_on]
        found = {each.check: each.cause for each in self._assessment.report.findings}
        return [suspect(cause, "", 0, check) for check in checks if (cause := found.get(check))]

    def _out_of_time(self, what: str) -> str:
        return f"{what} did not finish within {self._seconds} s"


def _telling_line(text: str) -> str | None:
    """The first complaint, or else the last line."""
    lines = text.strip().split("\n")
    return next((line for line in lines if re.search("(?i)error|warning", line)), lines[-1])[:300] or None
