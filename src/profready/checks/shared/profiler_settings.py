"""What the site has set in sudoers for a profiler. sudo runs its launcher instead, and that must cancel none of it."""

from profready.checks.shared.machine import Machine
from profready.resources.sudoers import CommandSetting, Sudoers

# Under these a launcher could not find or start the profiler.
_FATAL = ("secure_path", "noexec")


def names_of(machine: Machine, site: Sudoers, tool: str) -> list[str]:
    """The paths by which sudoers may mean the profiler that `sudo TOOL` runs. sudo compares files, and not names."""
    tools = machine.tools
    usual = f"/usr/local/bin/{tool}"
    found = [tools.which(setting.folders or (), tool) for setting in site.secure_paths]
    in_use = {tools.real(path) for path in [*found, usual] if path in tools.programs and path}
    # Where there is none yet, it may come to be any.
    same = [path for path in tools.programs if path.endswith(f"/{tool}") and (tools.real(path) in in_use or not in_use)]
    paths = [usual, *same, *(tools.real(path) for path in same)]
    return [path for path in dict.fromkeys(paths) if "/sudo-first/" not in path]


def lost(machine: Machine, site: Sudoers, launcher: str) -> list[CommandSetting]:
    """The settings that the profiler has and its launcher would lack, in their order."""
    if not site.has_command_settings:
        return []
    own = site.settings_for(launcher)
    paths = names_of(machine, site, launcher.rpartition("/")[2])
    return list(dict.fromkeys(each for path in paths for each in site.settings_for(path) if each not in own))


def gained(machine: Machine, site: Sudoers, launcher: str) -> list[CommandSetting]:
    """Those from which the site has exempted the profiler, and that its launcher would get."""
    own = site.settings_for(launcher)
    paths = names_of(machine, site, launcher.rpartition("/")[2]) if own else []
    return [each for each in own if any(each not in site.settings_for(path) for path in paths)]


def can_carry(setting: CommandSetting) -> bool:
    return setting.is_sure and setting.default.name not in _FATAL
