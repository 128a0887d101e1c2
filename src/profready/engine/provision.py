"""What a new node needs that no check covers: the group with its members."""

from profready.checks import CHECKS, Assessment
from profready.engine.apply import APPLY
from profready.engine.change import Plan
from profready.model.files import Unread
from profready.model.step import Fix
from profready.resources import accounts
from profready.transport.errors import HostError

# The check that collects the evidence on accounts. Its journal undoes them.
CHECK = next(check.id for check in CHECKS.values() if accounts.SECTION in check.evidence.sections)
BEFORE_DRIVER = tuple(check.id for check in CHECKS.values() if check.before_driver)


def _accounts(assessment: Assessment) -> Plan:
    machine = assessment.machine
    try:
        lacking = accounts.wanted(machine.snapshot, machine.policy.group, machine.policy.members)
    except Unread as gap:
        raise HostError(str(gap)) from None
    return (Fix(CHECK, machine.steps(*lacking)),) if lacking else ()


ACCOUNTS = APPLY._replace(
    plan=_accounts, shortfall=lambda _, after: "afterwards, the group still lacks members" if _accounts(after) else None
)
