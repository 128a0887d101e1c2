"""`@openssh/HOST` has pyinfra reach a host with the system's ssh, by all that ssh_config says."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from pyinfra.api import QuoteString, StringCommand
from pyinfra.api.exceptions import ConnectError, InventoryError
from pyinfra.api.util import get_file_io
from pyinfra.connectors.base import BaseConnector
from pyinfra.connectors.util import (
    CommandOutput,
    OutputLine,
    execute_command_with_sudo_retry,
    make_unix_command_for_host,
    remove_any_sudo_askpass_file,
)

if TYPE_CHECKING:
    from profready.transport.openssh import OpenSsh

_BEGIN = b"profready-output-begins\n"  # what comes before it is a login script's chatter
# A command of pyinfra's can hold a password, so it travels as the first line of input and not among ssh's arguments.
_RUN_FIRST_LINE = f'IFS= read -r line; echo {_BEGIN.decode().strip()}; eval "$(printf %b "$line")"'


class OpenSSHConnector(BaseConnector):
    """Takes the same `ssh_*` data as pyinfra's own connector. All commands to a host share one connection."""

    handles_execution = True
    ssh: "OpenSsh"
    _master: Path | None = None

    @staticmethod
    def make_names_data(name: str | None) -> Iterator[tuple[str, dict[str, Any], list[str]]]:
        if not name:
            raise InventoryError("name the host, as in @openssh/gpu01")
        yield name, {}, []

    def connect(self) -> None:
        from profready.inventories import groups, targets
        from profready.transport import errors, openssh, ssh_config

        try:
            route = targets.ssh_route(self.host.name, self.host.data.dict())
            settings = ssh_config.settings_of(route)
        except (groups.InventoryError, errors.HostError) as error:
            raise ConnectError(str(error)) from None
        options = (
            []
            if settings.one("connecttimeout").isdecimal()
            else [f"ConnectTimeout={self.state.config.CONNECT_TIMEOUT}"]
        )
        sharing = []
        if not settings.is_shared:
            self._master = Path(tempfile.mkdtemp(prefix="profready-"), "ssh")
            options.append(f"ControlPath={self._master}")
            sharing = ["ControlMaster=yes", "ControlPersist=300"]
        self.ssh = openssh.OpenSsh(route, settings, *sharing, *options)
        status, _, complaints = self._run(":")
        self.ssh = openssh.OpenSsh(route, settings, *options)
        if status:
            self.disconnect()
            raise ConnectError(openssh.reason(complaints.decode(errors="replace")))

    def disconnect(self) -> None:
        if self._master:
            remove_any_sudo_askpass_file(self.host)  # pyinfra would do that afterwards, over a new connection
            subprocess.run(["ssh", "-F", "/dev/null", "-S", self._master, "-O", "exit", "host"], capture_output=True)
            shutil.rmtree(self._master.parent, ignore_errors=True)
        self._master = None

    def run_shell_command(
        self, command: StringCommand, print_output: bool = False, print_input: bool = False, **arguments: Any
    ) -> tuple[bool, CommandOutput]:
        if arguments.pop("_get_pty", False):
            raise OSError("@openssh gives commands no terminal; leave out _get_pty")
        typed = arguments.pop("_stdin", None) or []
        lines = typed.readlines() if hasattr(typed, "readlines") else [typed] if isinstance(typed, str) else typed
        stdin = "".join(line.removesuffix("\n") + "\n" for line in lines).encode()
        successes = arguments.pop("_success_exit_codes", None) or [0]
        status, _, output = self._execute(command, stdin, print_input, arguments)
        if print_output:
            for line in output:
                click.echo(f"{self.host.print_prefix}{line.line}", err=True)
        return status in successes, output

    def put_file(
        self,
        filename_or_io: Any,
        remote_filename: str,
        remote_temp_filename: str | None = None,
        print_output: bool = False,
        print_input: bool = False,
        **arguments: Any,
    ) -> bool:
        with get_file_io(filename_or_io) as file:
            content = file.read()
        command = StringCommand("cat", ">", QuoteString(remote_filename))
        self._copy(command, content.encode() if isinstance(content, str) else content, print_input, arguments)
        return True

    def get_file(
        self,
        remote_filename: str,
        filename_or_io: Any,
        remote_temp_filename: str | None = None,
        print_output: bool = False,
        print_input: bool = False,
        **arguments: Any,
    ) -> bool:
        content = self._copy(StringCommand("cat", "<", QuoteString(remote_filename)), b"", print_input, arguments)
        with get_file_io(filename_or_io, "wb") as file:
            file.write(content)
        return True

    def _copy(self, command: StringCommand, stdin: bytes, print_input: bool, arguments: dict[str, Any]) -> bytes:
        for key in ("_get_pty", "_stdin", "_success_exit_codes"):  # these are for the operation's commands
            arguments.pop(key, None)
        status, content, output = self._execute(command, stdin, print_input, arguments)
        if status:
            raise OSError(output.stderr)
        return content

    def _execute(
        self, command: StringCommand, stdin: bytes, print_input: bool, arguments: Any
    ) -> tuple[int, bytes, CommandOutput]:
        """The exit status, standard output as it came, and both outputs as lines."""
        seconds, stdout = arguments.pop("_timeout", None), b""

        def attempt() -> tuple[int, CommandOutput]:
            nonlocal stdout
            wrapped = make_unix_command_for_host(self.state, self.host, command, **arguments)
            if print_input:
                click.echo(f"{self.host.print_prefix}>>> {wrapped}", err=True)
            status, stdout, stderr = self._run(wrapped.get_raw_value(), stdin, seconds)
            streams = ("stdout", stdout), ("stderr", stderr)
            lines = [
                OutputLine(name, line.decode(errors="replace")) for name, data in streams for line in data.splitlines()
            ]
            return status, CommandOutput(lines)

        status, output = execute_command_with_sudo_retry(self.host, arguments, attempt)
        return status, stdout, output

    def _run(self, command: str, stdin: bytes = b"", seconds: float | None = None) -> tuple[int, bytes, bytes]:
        first_line = command.replace("\\", "\\\\").replace("\n", "\\n") + "\n"
        # A shared connection, or its jump host's ssh, would keep a pipe open.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                done = subprocess.run(
                    self.ssh.command("sh", "-c", _RUN_FIRST_LINE),
                    input=first_line.encode() + stdin,
                    stdout=stdout,
                    stderr=stderr,
                    env=self.ssh.environment(),
                    timeout=seconds,
                    start_new_session=True,
                )
            except subprocess.TimeoutExpired:
                raise TimeoutError from None
            stdout.seek(0)
            stderr.seek(0)
            return done.returncode, stdout.read().partition(_BEGIN)[2], stderr.read()
