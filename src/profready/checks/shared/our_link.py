"""The name that we give a profiler in /usr/local/bin. Once it is there, each run judges it as it would a new one."""

from profready.checks.shared import secure_path
from profready.checks.shared.machine import Machine
from profready.model.finding import Finding, Status
from profready.model.step import State
from profready.nvidia.releases import Tool
from profready.resources.alternatives import Candidate, Leftover, Selection, alternatives_record
from profready.resources.files import Absent, Link

BIN = "/usr/local/bin"


def pointing_at(machine: Machine, tool: Tool, program: str) -> list[State]:
    """How the name comes to mean this program; nothing where the name is someone else's."""
    link = f"{BIN}/{tool}"
    node = machine.snapshot.node(link)
    if node and node.target == f"/etc/alternatives/{tool}" and link in alternatives_record(machine.snapshot, tool):
        return [Leftover(tool, link), Candidate(tool, link, program, True), Selection(tool, program)]
    return [Link(link, program)] if node is None or machine.is_our_link(link) else []


def reached_by_rule(machine: Machine, tool: str) -> Finding | None:
    """A narrow sudo rule that has come to reach our link makes it a way to root."""
    link = f"{BIN}/{tool}"
    is_ours = machine.snapshot.is_root and machine.is_our_link(link)
    if is_ours and (danger := secure_path.limited_rule(machine, [link], f"our link {link} is a way to root")):
        return Finding(Status.DRIFT, danger.summary, danger.source, steps=machine.steps(Absent(link)))
    return None


def unsafe(machine: Machine, tool: Tool) -> Finding | None:
    """With the steps that withdraw it, if it no longer leads to what is shown to be root's alone."""
    link = f"{BIN}/{tool}"
    why = machine.snapshot.node(link) and machine.tools.why_not_for_root(link)
    if why and (withdrawn := _withdrawn(machine, tool)):
        summary = f"our link to {tool} is no longer safe for root to run: {why}"
        return Finding(Status.DRIFT, summary, link, steps=machine.steps(*withdrawn))
    return None


def _withdrawn(machine: Machine, tool: Tool) -> list[State]:
    link = f"{BIN}/{tool}"
    if machine.is_our_link(link):
        return [Absent(link)]
    chosen = Selection(tool, None).observe(machine.snapshot)
    if not (isinstance(chosen, Selection) and chosen.program and machine.journal.is_ours(chosen)):
        return []
    candidate = Candidate(tool, link, chosen.program, True)
    return [machine.journal.original(chosen), machine.journal.original(candidate)]
