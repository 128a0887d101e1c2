"""A host of pyinfra's as the engine takes it, and pyinfra's global arguments as far as they bear on that."""

import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar

import pyinfra
from pyinfra.api import DeployError, Host, deploy
from pyinfra.context import ctx_config, ctx_host

from profready import checks
from profready.checks import Job
from profready.connectors.routes import connection_to, route_of
from profready.engine.fleet import policy_of
from profready.inventories.groups import InventoryError
from profready.model.finding import HostReport, Status
from profready.model.policy import PREFIX
from profready.model.target import Target, revealed
from profready.model.text import printable
from profready.reports import text
from profready.reports.audit import addressed
from profready.reports.invocation import Invocation
from profready.transport.passwords import Passwords
from profready.transport.shell import Shell, Sudo

Result = TypeVar("Result")

# profready works as root, by sudo. Wherever one of these is set, it would do otherwise than was asked.
_OTHER_IDENTITIES = ("_su_user", "_doas", "_dzdo")
# These shape a shell command, and a deploy of ours is none. As defaults for other operations they may stay.
_FOR_COMMANDS = [
    "_use_sudo_login",
    "_preserve_sudo_env",
    "_use_su_login",
    "_preserve_su_env",
    "_su_shell",
    "_su_password",
    "_doas_user",
    "_dzdo_user",
    "_shell_executable",
    "_chdir",
    "_success_exit_codes",
    "_get_pty",
    "_stdin",
    "_temp_dir",
    "_retry_until",
]
# pyinfra's default for _sudo is False too, so only the call itself shows that it was meant.
_forbids_sudo: ContextVar[bool] = ContextVar("forbids_sudo")
_passwords = Passwords()


def root_deploy(name: str, refused: Iterable[str] = ()) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """pyinfra's @deploy, which also refuses the global arguments that it would otherwise ignore."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        as_deploy: Callable[..., Any] = deploy(name)(function)

        @functools.wraps(function)
        def checked(*arguments: object, **keywords: object) -> Any:
            for key in (*_FOR_COMMANDS, *refused):
                if keywords.get(key):
                    raise DeployError(f"no host was changed. {function.__name__}() does not take {key}")
            token = _forbids_sudo.set(keywords.get("_sudo", current_host().data.get("_sudo")) is False)
            try:
                return as_deploy(*arguments, **keywords)
            finally:
                _forbids_sudo.reset(token)

        return checked

    return decorate


def current_host() -> Host:
    host: Host = ctx_host.get()
    return host


def job_for(host: Host, defaults: Mapping[str, object], names: Iterable[str] | str | None = None) -> Job:
    """`defaults` has policy keys without their prefix, and `names` the checks."""
    data = {PREFIX + key: value for key, value in defaults.items()} | host.data.dict()
    try:
        chosen = checks.chosen([names] if isinstance(names, str) else names or ())
        return Job(Target(host.name, route_of(host), data=data), policy_of(data), chosen)
    except (ValueError, InventoryError) as error:
        raise DeployError(printable(f"no host was changed. {host.name}: {error}")) from None


def shell_for(host: Host, job: Job) -> Shell:
    given: Mapping[str, Any] = host.current_deploy_kwargs or job.target.data
    others = [key for key in _OTHER_IDENTITIES if given.get(key)]
    if others or given.get("_sudo_user") not in (None, "root"):
        raise DeployError(
            f"no host was changed. profready works as root, by sudo, and so not with {[*others, '_sudo_user'][0]}"
        )
    config = ctx_config.get() or host.state.config
    password = given.get("_sudo_password") or config.SUDO_PASSWORD or host.connector_data.get("prompted_sudo_password")
    forbids_sudo = _forbids_sudo.get(job.target.data.get("_sudo") is False)
    return Shell(
        lambda: connection_to(host, job.target.route, job.policy.timeout * 3 / 4),
        _passwords,
        revealed(password),
        Sudo.FORBIDDEN if forbids_sudo else Sudo.REQUIRED,
        given.get("_env") or {},
    )


def show(host: Host, report: HostReport, skip: Status | None = None) -> None:
    for line in text.problems(addressed(report, invocation_of(host)), skip):
        host.log(line)


def fail_host(host: Host) -> None:
    """State.fail_hosts would stop the other hosts, or ask whether to."""
    host.state.failed_hosts.add(host)
    host.state.active_hosts.discard(host)


def invocation_of(host: Host) -> Invocation:
    given = _pyinfra_options()
    # A command that we suggest must not reach a host that was left out with --exclude.
    return Invocation.of(given.get("inventory"), given | ({"limit": host.name} if given.get("exclude") else {}))


@functools.cache
def _pyinfra_options() -> dict[str, Any]:
    """Parsed again, since click keeps the first result where only the main greenlet sees it."""
    if not pyinfra.is_cli:
        return {}
    from pyinfra_cli.cli import cli

    return dict(cli.make_context("pyinfra", sys.argv[1:], resilient_parsing=True).params)
