"""cpu-sampling: perf_event_paranoid is at most the policy's level, now and after a boot."""

import re

from profready.checks.shared.check import Check
from profready.checks.shared.machine import Machine
from profready.checks.shared.restrictions import Restriction
from profready.model.evidence import Evidence
from profready.model.files import Unread
from profready.model.finding import Finding, Status
from profready.model.snapshot import Snapshot
from profready.model.step import State
from profready.nvidia.releases import version_key
from profready.resources import kernel, sysctl
from profready.resources.files import Absent, File, has_our_header, writes
from profready.resources.sysctl.states import LiveValue

KEY = "kernel.perf_event_paranoid"
LIVE = "/proc/sys/kernel/perf_event_paranoid"
DROP_IN = "/etc/sysctl.d/zz-profready.conf"
_SYSTEMD = "/run/systemd/system"
_UPSTREAM_DEFAULT = 2
_EXPOSES = {
    2: "Every user will be able to call perf_event_open on their own processes.",
    1: "Every user will be able to sample their own processes, in the kernel too.",
    0: "Every user will be able to sample all processes on the host, other users' too.",
}


def judge(machine: Machine) -> Finding:
    platform, snapshot, level = machine.platform, machine.snapshot, machine.policy.perf_event_paranoid
    if platform.nvgpu and version_key(platform.kernel) < (5, 15):
        summary = "on this kernel nsys samples through a module of its own, which needs root; no sysctl helps"
        return Finding(Status.NOTE, summary, advice="Run `sudo nsys`.", cause="tegra-root-required")
    if snapshot.node(LIVE) is None:
        return Finding(Status.MANUAL, "the kernel has no perf events", advice="Boot one with CONFIG_PERF_EVENTS.")
    try:
        live = int((snapshot.text(LIVE) or "").partition("\n")[0])
    except ValueError:
        raise Unread(f"{LIVE} holds no number") from None
    if platform.container:
        return _in_container(machine, live)
    if platform.kind == "wsl2" and not snapshot.node(_SYSTEMD) and _needs_setting(machine, live):
        advice = "Put `systemd=true` under `[boot]` in /etc/wsl.conf, run `wsl --shutdown` on Windows, and apply again."
        return Finding(Status.MANUAL, "without systemd, WSL reads no sysctl file at its start", advice=advice)

    boot, site = _at_boot(machine, snapshot), _at_boot(machine, snapshot.with_file(DROP_IN, None))
    ours = boot.value if boot and boot.source == DROP_IN else None
    if site and site.value > max(level, _UPSTREAM_DEFAULT) and "perf_event_paranoid" not in machine.policy.stated:
        if snapshot.node(DROP_IN):
            steps = machine.steps(Absent(DROP_IN), *_take_back_live(machine, live, site.value))
            summary = f"our setting overrides a deliberate perf_event_paranoid of {site.value}; the fix withdraws it"
            advice = f"To keep sampling open instead, set profready_perf_event_paranoid={level} in the inventory."
            return Finding(Status.DRIFT, summary, site.source, advice, steps=steps)
        summary = f"someone has set perf_event_paranoid to {site.value} on purpose, so only root can sample"
        advice = f"Remove that setting, or overrule it with profready_perf_event_paranoid={level} in the inventory."
        return Finding(Status.MANUAL, summary, site.source, advice, cause="perf-paranoid")
    if ours is not None and ours < level:
        wanted = _drop_in(machine) if _above(machine, site) else Absent(DROP_IN)
        summary = f"an earlier policy set perf_event_paranoid to {ours}, which is wider than {level}"
        return Finding(
            Status.DRIFT, summary, DROP_IN, steps=machine.steps(wanted, *_take_back_live(machine, live, level))
        )
    if live > level or _above(machine, boot):
        return _mend(machine, live, boot)
    reloaded = sysctl.on_reload(snapshot, KEY)
    if reloaded and reloaded.value > level:
        summary = f"perf_event_paranoid is right now and at boot, but `sysctl --system` would set {reloaded.value}"
        return Finding(Status.NOTE, summary, reloaded.source, "Remove that setting.")
    return Finding(Status.OK, f"perf_event_paranoid is {live}", boot.source if boot else None)


def _at_boot(machine: Machine, files: Snapshot) -> sysctl.Assignment | None:
    """A boot empties /run. Something may refill it, so a file there can count against the policy, but not for it."""
    boot = sysctl.at_boot(files, KEY)
    if boot and boot.source.startswith("/run/") and not _above(machine, boot):
        return _at_boot(machine, files.with_file(boot.source, None))
    return boot


def _in_container(machine: Machine, live: int) -> Finding:
    if live <= machine.policy.perf_event_paranoid:
        advice = "If nsys still cannot sample, the container's seccomp profile blocks it: add --cap-add=PERFMON."
        return Finding(Status.NOTE, f"the container's host has perf_event_paranoid at {live}", LIVE, advice)
    advice = "Run profready on the host, or start the container with --cap-add=SYS_ADMIN and profile as root."
    summary = f"the container's host has perf_event_paranoid at {live}, so users cannot sample"
    return Finding(Status.MANUAL, summary, LIVE, advice, cause="container-privilege")


def _needs_setting(machine: Machine, live: int) -> bool:
    return live > machine.policy.perf_event_paranoid or _above(machine, None)


def _mend(machine: Machine, live: int, boot: sysctl.Assignment | None) -> Finding:
    level = machine.policy.perf_event_paranoid
    wanted: list[State] = []
    if _above(machine, boot):
        wanted.append(_drop_in(machine))
        after = _at_boot(machine, machine.snapshot.with_file(DROP_IN, wanted[0].content()))
        if after is None or after.value > level:
            summary = "perf_event_paranoid is set where no file of ours can outrank it"
            advice = f"Change it there to {level}, or remove it."
            return Finding(Status.MANUAL, summary, after.source if after else DROP_IN, advice, cause="perf-paranoid")
    if live > level:
        wanted.append(LiveValue(LIVE, str(level)))
        summary = f"perf_event_paranoid is {live}, and CPU sampling needs at most {level}"
    else:
        summary = f"perf_event_paranoid is {live} now, but nothing keeps it at {level} or less after a boot"
    return Finding(
        Status.DRIFT,
        summary,
        boot.source if boot and boot.value > level else None,
        cause="perf-paranoid" if live > level else None,
        steps=machine.steps(*wanted),
        remark=_EXPOSES.get(max(level, 0)),
    )


def _drop_in(machine: Machine) -> State:
    return File(DROP_IN, machine.render("sysctl.conf", level=machine.policy.perf_event_paranoid))


def _take_back_live(machine: Machine, live: int, level: int) -> list[State]:
    """Raises the live value again, if it was profready that lowered it."""
    now = LiveValue(LIVE, str(live))
    original = machine.journal.original(now)
    restored = min(level, int(original.value)) if isinstance(original, LiveValue) else live
    return [LiveValue(LIVE, str(restored))] if restored > live else []


def _above(machine: Machine, boot: sysctl.Assignment | None) -> bool:
    """Whether a boot may leave a level above the policy's."""
    return (boot.value if boot else _kernel_default(machine)) > machine.policy.perf_event_paranoid


def _kernel_default(machine: Machine) -> int:
    """Debian's and Ubuntu's kernels restrict by default. Where the build options are not to be had, assume so."""
    lines = kernel.perf_options(machine.snapshot, machine.platform.kernel)
    if (lines or machine.platform.kind == "wsl2") and "CONFIG_SECURITY_PERF_EVENTS_RESTRICT=y" not in lines:
        return _UPSTREAM_DEFAULT
    return 3 if machine.platform.os.startswith("Debian") else 4


def _in_our_file(snapshot: Snapshot) -> dict[str, str]:
    text = snapshot.text(DROP_IN) or ""
    level = has_our_header(text) and re.search(rf"(?m)^{KEY} = (\d)$", text)
    return {"perf_event_paranoid": level[1]} if level else {}


CHECK = Check(
    id="cpu-sampling",
    order=30,
    holds="perf_event_paranoid is at most the policy's level, now and after a boot",
    rationale="Above level 2, nsys records no CPU samples or context switches for an ordinary user, and still exits 0.",
    evidence=writes(DROP_IN) | kernel.PERF_OPTIONS | Evidence(read=(*sysctl.PATHS, LIVE), stat=(_SYSTEMD,)),
    judge=judge,
    bears_on=("cpu-samples",),
    before_driver=True,
    restriction=Restriction(
        ("perf_event_paranoid",), lambda policy: policy.perf_event_paranoid > _UPSTREAM_DEFAULT, _in_our_file
    ),
    owned=lambda _: [Absent(DROP_IN)],
)
