"""The options that choose hosts, and going through them with a progress bar."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

import click

from profready.model import DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from profready.checks import Job
    from profready.engine.fleet import Fleet
    from profready.model.finding import HostReport
    from profready.model.target import Target
    from profready.transport.shell import Shell

Command = TypeVar("Command", bound=Callable[..., object])
Result = TypeVar("Result")


class Trouble(click.ClickException):
    exit_code = 2


inventories_argument = click.argument("inventories", nargs=-1, required=True, metavar="INVENTORY...")


def inventory_options(command: Command) -> Command:
    """pyinfra's and Ansible's own, under the same names. They arrive as keyword arguments for `load_fleet`."""
    for option in reversed(
        [
            click.option(
                "--limit", "-l", multiple=True, metavar="HOSTS", help="Only this group, host, list or pattern."
            ),
            click.option("--data", multiple=True, metavar="KEY=VALUE", help="Override host data or policy."),
            click.option("--extra-vars", "-e", multiple=True, metavar="VARS", help="Ansible's, for its inventories."),
            click.option("--group-data", multiple=True, type=click.Path(exists=True), help="A folder of group data."),
            click.option("--ssh-user", "--user", metavar="USER", help="The user to connect as."),
            click.option("--ssh-port", "--port", type=int, metavar="PORT", help="The port to connect to."),
            click.option("--ssh-key", "--key", type=click.Path(), help="A private key file."),
            click.option("--ssh-password-prompt", is_flag=True, help="Ask for an SSH password."),
            click.option("--same-sudo-password", is_flag=True, help="Ask for the sudo password before starting."),
            click.option(
                "--parallel",
                type=click.IntRange(1),
                metavar="N",
                default=64,
                show_default=True,
                help="Hosts at a time.",
            ),
            click.option(
                "--timeout",
                type=click.IntRange(2, 86400),
                metavar="SECONDS",
                help=f"For a host's audit.  [default: {DEFAULT_TIMEOUT}, or profready_timeout]",
            ),
        ]
    ):
        command = option(command)
    return command


def load_fleet(inventories: Sequence[str], *, checks: Sequence[str] = (), root: bool = True, **options: Any) -> Fleet:
    """Without `root`, sudo is used only where it needs no password."""
    from gevent import monkey

    monkey.patch_all()  # paramiko's threads become greenlets, which cost far less
    from profready.engine.fleet import Fleet
    from profready.transport.shell import Sudo

    sudo = Sudo.REQUIRED if root else Sudo.IF_FREE
    return Fleet(_targets(inventories, options), chosen_checks(checks), options.get("parallel", 1), sudo)


def _targets(inventories: Sequence[str], options: dict[str, Any]) -> list[Target]:
    from profready.inventories.groups import InventoryError
    from profready.inventories.loading import load_targets
    from profready.model.policy import KEYS, PREFIX
    from profready.transport.passphrases import with_passphrase

    data: dict[str, object] = {key: options[key] for key in ("ssh_user", "ssh_port", "ssh_key") if options.get(key)}
    for pair in options.get("data", ()):
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.UsageError(f"--data takes KEY=VALUE, not {pair}")
        if PREFIX + key in KEYS:
            raise click.UsageError(f"--data {key} would set nothing; did you mean {PREFIX}{key}?")
        data[key] = _data_value(value)
    if options.get("timeout"):
        data["profready_timeout"] = options["timeout"]
    if options.get("ssh_password_prompt"):
        data["ssh_password"] = click.prompt("SSH password", hide_input=True, err=True)
    if options.get("same_sudo_password"):
        data["_sudo_password"] = click.prompt("sudo password", hide_input=True, err=True)
    try:
        targets = load_targets(
            inventories, data, *(options.get(key, ()) for key in ("limit", "group_data", "extra_vars"))
        )
    except InventoryError as error:
        raise Trouble(str(error)) from None
    return [with_passphrase(target) for target in targets]


def _data_value(text: str) -> object:
    """As pyinfra's --data reads it."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for parse in (int, json.loads):
        with suppress(ValueError, RecursionError):
            return parse(text)
    return text


def chosen_checks(names: Sequence[str]) -> tuple[str, ...]:
    from profready import checks

    try:
        return checks.chosen(names)
    except ValueError as error:
        raise click.UsageError(str(error)) from None


def on_each_host(
    fleet: Fleet, doing: str, work: Callable[[Shell, Job], Result], names: Collection[str] | None = None
) -> dict[str, Result | HostReport]:
    """The results in the inventory's order. Ctrl-C gives each unfinished host an error that says so."""
    from profready.model.finding import HostReport

    names = fleet.jobs if names is None else names
    results: dict[str, Result | HostReport] = {}
    try:
        with _progress(doing, len(names)) as advance:
            for name, result in fleet.each(work, names):
                results[name] = result
                advance()
    except KeyboardInterrupt:
        fleet.stop()
    cut_off = f"interrupted while {doing}"
    return {name: results[name] if name in results else HostReport(name, cut_off) for name in names}


def audit_hosts(inventory: str, **options: Any) -> list[HostReport]:
    fleet = load_fleet([inventory], **options)
    from profready.engine.audit import audit

    reports = on_each_host(fleet, "auditing", lambda shell, job: audit(shell, job).report)
    return [*reports.values(), *fleet.refused]


@contextmanager
def _progress(doing: str, total: int) -> Iterator[Callable[[], None]]:
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    bar = click.progressbar(length=total, label=doing.capitalize(), show_pos=True, file=sys.stderr)

    def advance() -> None:
        if not bar.entered:  # not drawn until a host is done, so a prompt for a password has the line to itself
            drawn.enter_context(bar)
        bar.update(1)

    with ExitStack() as drawn:
        yield advance
