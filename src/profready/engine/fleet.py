"""Works on many hosts side by side. Each is connected to only for as long as its work takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from gevent.pool import Pool
from msgspec.structs import replace

from profready.checks import CHECKS, Job
from profready.model.finding import HostReport
from profready.model.policy import PREFIX, Policy, PolicyError, parse_policy
from profready.model.target import Target
from profready.nvidia import releases
from profready.transport.connect import connect
from profready.transport.errors import HostError
from profready.transport.passwords import Passwords
from profready.transport.shell import Shell, Sudo

Result = TypeVar("Result")


def policy_of(data: Mapping[str, object]) -> Policy:
    """Also checks what the policy names on the controller, so that no mistake shows only halfway through a run."""
    policy = parse_policy(data, CHECKS)
    for key in ("packages", "templates", "releases"):
        if named := getattr(policy, key):
            path = Path(named).expanduser().absolute()
            if not (path.is_file() if key == "releases" else path.is_dir()):
                raise PolicyError(
                    f"{PREFIX}{key} names {path}, which is no {'file' if key == 'releases' else 'folder'}"
                )
            policy = replace(policy, **{key: str(path)})
    try:
        releases.load(policy.releases)
    except ValueError as error:
        raise PolicyError(str(error)) from None
    return policy


class Fleet:
    """`jobs` has the hosts whose policy is sound; `refused` reports the others."""

    def __init__(
        self, targets: Iterable[Target], checks: tuple[str, ...], parallel: int, sudo: Sudo = Sudo.REQUIRED
    ) -> None:
        self.names: list[str] = []
        self.jobs: dict[str, Job] = {}
        self.refused: list[HostReport] = []
        self.interrupted = False
        self._pool, self._sudo, self._passwords = Pool(parallel), sudo, Passwords(may_ask=sudo is Sudo.REQUIRED)
        for target in targets:
            self.names.append(target.name)
            try:
                self.jobs[target.name] = Job(target, policy_of(target.data), checks)
            except PolicyError as error:
                self.refused.append(HostReport(target.name, str(error), groups=target.groups))

    def narrow_to(self, check: str) -> None:
        self.jobs = {name: replace(job, checks=(check,)) for name, job in self.jobs.items()}

    def each(
        self, work: Callable[[Shell, Job], Result], names: Iterable[str] | None = None
    ) -> Iterator[tuple[str, Result | HostReport]]:
        """Each host's result as it comes, or a report with its error."""

        def on_host(name: str) -> tuple[str, Result | HostReport]:
            job = self.jobs[name]
            try:
                with closing(self._shell(job)) as shell:
                    return name, work(shell, job)
            except HostError as error:
                return name, job.failed(error)
            except Exception as error:  # one host's trouble must not hide the others
                return name, job.failed(f"a bug in profready: {error!r}")

        results = self._pool.imap_unordered(on_host, self.jobs if names is None else names)
        try:
            yield from results
        finally:
            results.kill()

    def stop(self) -> None:
        """Drops every connection. A host that has begun a fix finishes or undoes it by itself."""
        self.interrupted = True
        self._pool.kill(timeout=2)

    def _shell(self, job: Job) -> Shell:
        target, seconds = job.target, job.policy.timeout * 3 / 4
        sudo = Sudo.FORBIDDEN if target.data.get("_sudo") is False else self._sudo
        return Shell(lambda: connect(target.route, seconds), self._passwords, target.sudo_password, sudo)
