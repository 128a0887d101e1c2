"""Whether a build of nsys or ncu suits a host, and which one would."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache

from msgspec import Struct

from profready.nvidia.platform import Platform
from profready.nvidia.releases import Board, Generation, Releases, Tool, has_prefix, version_key

Key = tuple[int, ...]

PRODUCTS = {"nsys": "nsight-systems", "ncu": "nsight-compute"}  # as packages are named

_MOST_RELEASES_A_YEAR = 7
_SKEW = {"nsys": "nsys-version-skew", "ncu": "ncu-driver-skew"}
_LAST_CUDA_FOR_POWER = (12, 4)
_BOARD_SYSTEMS = {"jetson": "L4T", "drive": "DRIVE OS"}
_EDITIONS = {"tegra": "Tegra", "sbsa": "Arm server (SBSA)"}
# Words in the name of a target folder. The first that is found decides.
_SYSTEM_WORDS = {
    "windows": "Windows",
    "qnx": "QNX",
    "x64": "x86_64",
    "ppc64le": "ppc64le",
    "armv8": "aarch64",
    "a64": "aarch64",
}
_EDITION_WORDS = {"tegra": "tegra", "v4l": "tegra", "sbsa": "sbsa", "desktop-t210": "sbsa"}


class Level(IntEnum):
    WRONG = 0
    DOUBTFUL = 1
    RIGHT = 2


class Build(Struct, frozen=True):
    tool: Tool
    version: str
    target: str = ""  # the name of its target folder
    cupti: str | None = None  # the highest libcupti beside it


class Fit(Struct, frozen=True):
    level: Level
    reason: str
    cause: str | None = None


class Wanted(Struct, frozen=True):
    version: str | None
    origin: str


def judge(build: Build, platform: Platform, releases: Releases, cuda: str | None, pin: str | None) -> Fit:
    """`cuda` is the driver's CUDA version. A pin excuses everything but a build that cannot start."""
    if foreign := foreign_fit(build.tool, system_of(build.target), platform):
        return foreign
    if pin and not _meets(build.version, pin):
        return Fit(Level.WRONG, f"it is not the pinned version, {pin}")
    fit = min(_fits(build, platform, releases, cuda), key=lambda each: each.level)
    if pin and fit.level is Level.WRONG:
        return Fit(Level.DOUBTFUL, f"it is pinned, but {fit.reason}", fit.cause)
    return fit


def foreign_fit(tool: Tool, system: str | None, platform: Platform) -> Fit | None:
    """The verdict on a program for another processor or operating system."""
    if system in (None, platform.arch):
        return None
    return Fit(Level.WRONG, f"it is built for {system}, and this host is {platform.arch}", _SKEW[tool])


def system_of(target: str) -> str | None:
    return _named(_SYSTEM_WORDS, target)


def best(
    builds: Iterable[Build], platform: Platform, releases: Releases, cuda: str | None, pin: str | None
) -> Build | None:
    """Of the builds that fit best, the one made nearest to the driver; then the newest; then the first."""
    board = releases.board_of(platform.kind, platform.release)
    driver = _cuda_key(board.cuda if board and board.cuda else cuda)

    def merit(build: Build) -> tuple[Level, bool, Key, Key]:
        preferred = board is not None and any(_same_release(build, own) for own in board.builds(build.tool)[:1])
        level = judge(build, platform, releases, cuda, None).level
        return level, preferred, _nearness(build, releases, driver), version_key(build.version)

    usable = (build for build in builds if judge(build, platform, releases, cuda, pin).level > Level.WRONG)
    return max(usable, key=merit, default=None)


@lru_cache(maxsize=1024)
def wanted(tool: Tool, platform: Platform, releases: Releases, cuda: str | None, pin: str | None) -> Wanted:
    """The version to get, and a sentence on where from."""
    if platform.kind in _BOARD_SYSTEMS:
        return _wanted_on_board(tool, platform, releases, pin)
    if not (pin or cuda) and _has_driver(platform):
        return Wanted(None, f"Which {tool} suits this host is not known, because its driver's CUDA version is not.")
    toolkits = {
        Build(tool, row.build(tool)): row.cuda
        for row in releases.toolkit
        if platform.arch != "ppc64le" or _cuda_key(row.cuda) <= _LAST_CUDA_FOR_POWER
    }
    build = best(toolkits, platform, releases, cuda, pin)
    if build:
        version = _dotted(version_key(build.version)[:3])
        package = f"{PRODUCTS[tool]}-{version}"
        origin = f"{tool} {version} comes with CUDA {toolkits[build]}, as {package} in NVIDIA's CUDA repository"
        fit = judge(build, platform, releases, cuda, None)
        return Wanted(version, f"{origin}." if fit.level is Level.RIGHT else f"{origin}, though {fit.reason}.")
    if pin:
        return Wanted(pin, f"{tool} {pin} is pinned; the release table does not know where it comes from.")
    names = " and ".join(row.name for row in _generations(platform, releases))
    needs = [f"{names} GPUs"] * bool(names) + [f"a CUDA {cuda} driver"] * bool(cuda)
    return Wanted(None, f"No {tool} is known to suit {' on '.join(needs)}.")


@lru_cache(maxsize=1024)
def acceptable(
    tool: Tool, platform: Platform, releases: Releases, cuda: str | None, pin: str | None
) -> tuple[str, ...]:
    """The version prefixes to look for in a repository, the best first."""
    first = wanted(tool, platform, releases, cuda, pin).version
    if first is None:
        return ()
    years = [version_key(row.build(tool))[0] for row in releases.toolkit]
    every = [
        Build(tool, f"{year}.{number}")
        for year in range(min(years), max(years) + 1)
        for number in range(1, _MOST_RELEASES_A_YEAR + 1)
    ]
    right = [build for build in every if judge(build, platform, releases, cuda, pin).level is Level.RIGHT]
    ranked = []
    while build := best(right, platform, releases, cuda, pin):
        right.remove(build)
        ranked.append(build.version)
    return tuple(dict.fromkeys([first, *ranked, *filter(None, [pin])]))


def _wanted_on_board(tool: Tool, platform: Platform, releases: Releases, pin: str | None) -> Wanted:
    board = releases.board_of(platform.kind, platform.release)
    own = [version for version in (board.builds(tool) if board else ()) if not pin or _meets(version, pin)]
    source = "SDK Manager's host install" if platform.kind == "drive" else "NVIDIA's Jetson repository or SDK Manager"
    if board and own:
        return Wanted(own[0], f"{tool} {own[0]} comes with {board.name}, from {source}.")
    if pin:
        return Wanted(pin, f"{tool} {pin} is pinned; builds for this board come from {source}.")
    return Wanted(None, f"Which {tool} belongs to {_release_name(platform)} is not known; take the one from {source}.")


def _fits(build: Build, platform: Platform, releases: Releases, cuda: str | None) -> Iterator[Fit]:
    """A verdict for each thing that the build must suit, at least one. Among equals the first is told."""
    if platform.kind in _BOARD_SYSTEMS:
        yield from _board_fits(build, platform, releases, cuda)
        return
    if not (platform.has_gpu or cuda):
        yield Fit(Level.RIGHT, "there is no GPU for it to suit")
        return
    if _named(_EDITION_WORDS, build.target) == "tegra":
        yield _skew(build, Level.WRONG, "it is the Tegra build, and this host needs the Arm server (SBSA) one")
    if cuda:
        yield _driver_fit(build, platform, releases, cuda)
    elif _has_driver(platform):
        yield Fit(Level.DOUBTFUL, "the driver's CUDA version is not known")
    else:
        yield Fit(Level.RIGHT, "no driver is loaded for it to suit")
    yield from _gpu_fits(build, platform, releases)


def _board_fits(build: Build, platform: Platform, releases: Releases, cuda: str | None) -> Iterator[Fit]:
    board = releases.board_of(platform.kind, platform.release)
    edition = _named(_EDITION_WORDS, build.target)
    # No DRIVE release that runs on nvgpu is known to take the public Arm build.
    needed = board.edition if board else "tegra" if platform.kind == "drive" and platform.nvgpu else None
    if edition and needed and edition != needed:
        name = board.name if board else "DRIVE OS"
        reason = f"it is the {_EDITIONS[edition]} build, and {name} needs the {_EDITIONS[needed]} one"
        yield _skew(build, Level.WRONG, reason)
    if board and any(_same_release(build, own) for own in board.builds(build.tool)):
        yield Fit(Level.RIGHT, f"it is the build that comes with {board.name}")
        return
    if board and board.builds(build.tool):
        yield _stranger_fit(build, board, releases)
    else:
        yield Fit(Level.DOUBTFUL, f"which {build.tool} belongs to {_release_name(platform)} is not known")
    if cuda := (board.cuda if board and board.cuda else cuda):
        yield _driver_fit(build, platform, releases, cuda)
    yield from _gpu_fits(build, platform, releases)


def _stranger_fit(build: Build, board: Board, releases: Releases) -> Fit:
    """For a build that is not the board's own. Jetson's repositories offer other builds; DRIVE has no others."""
    own = board.builds(build.tool)[0]
    older = version_key(build.version) < version_key(own)
    too_old = older and _made_for(build, releases) < _cuda_key(board.cuda)
    level = Level.WRONG if too_old or board.kind == "drive" else Level.DOUBTFUL
    return _skew(build, level, f"it is {'older' if older else 'newer'} than {own}, which comes with {board.name}")


def _driver_fit(build: Build, platform: Platform, releases: Releases, cuda: str) -> Fit:
    made, driver = _made_for(build, releases), _cuda_key(cuda)
    of_driver = f"the driver's CUDA {cuda}"
    if not made:
        oldest = min(_cuda_key(row.cuda) for row in releases.toolkit)
        if build.tool == "nsys" and oldest[:1] < driver[:1]:
            return _skew(build, Level.WRONG, f"it predates CUDA {_dotted(oldest)}, a major version behind {of_driver}")
        return Fit(Level.DOUBTFUL, f"it is older than the release table, so its fit with {of_driver} is not known")
    if made < driver and _beyond_table(build, releases):
        return Fit(Level.DOUBTFUL, f"it is newer than the release table, so its fit with {of_driver} is not known")
    if build.tool == "ncu":
        if made[:1] > driver[:1]:
            return _skew(build, Level.WRONG, f"it needs a CUDA {made[0]} driver, and this one has CUDA {cuda}")
        if made[:1] < driver[:1]:
            return _skew(build, Level.DOUBTFUL, f"it is for CUDA {_dotted(made)}, a major version behind {of_driver}")
        return Fit(Level.RIGHT, f"it is for CUDA {_dotted(made)}, which suits {of_driver}")
    cupti = f"its CUPTI {_dotted(made)}"
    if made[:1] < driver[:1]:
        # One major behind, CUPTI is reported to record kernels on Linux, and none under WSL2.
        is_one_behind = made[0] == driver[0] - 1
        level = Level.DOUBTFUL if is_one_behind and platform.kind != "wsl2" else Level.WRONG
        gap = "a major version" if is_one_behind else f"{driver[0] - made[0]} major versions"
        return _skew(build, level, f"{cupti} is {gap} behind {of_driver}")
    if made < driver:
        return _skew(build, Level.DOUBTFUL, f"{cupti} is a minor version behind {of_driver}")
    # nsys carries older CUPTIs too, so being ahead is no fault in itself.
    if (made[0] - 1,) > driver[:1]:
        return _skew(build, Level.DOUBTFUL, f"{cupti} is more than one major version ahead of {of_driver}")
    return Fit(Level.RIGHT, f"{cupti} covers {of_driver}")


def _gpu_fits(build: Build, platform: Platform, releases: Releases) -> Iterator[Fit]:
    """An old display card beside the real GPUs is worth a note, and no more."""
    lacks = [_lack(build, row, releases) for row in _generations(platform, releases)]
    for reason in filter(None, lacks):
        yield Fit(Level.WRONG if all(lacks) else Level.DOUBTFUL, reason, "unsupported-gpu")


def _lack(build: Build, generation: Generation, releases: Releases) -> str | None:
    """Why the build cannot profile this generation, if it cannot."""
    gpus, dropped = f"{generation.name} GPUs", generation.dropped(build.tool)
    if dropped == "0":
        return f"no {build.tool} supports {gpus}"
    if dropped and version_key(build.version) >= version_key(dropped):
        return f"{build.tool} dropped {gpus} in {dropped}"
    if _made_for(build, releases) < _cuda_key(generation.cuda) and not _beyond_table(build, releases):
        return f"it predates {gpus}, which need the tools of CUDA {generation.cuda} or later"
    return None


def _generations(platform: Platform, releases: Releases) -> list[Generation]:
    """Of the GPUs that NVIDIA's driver controls, or will once it is loaded; not of those given to a guest."""
    ours = [gpu for gpu in platform.gpus if gpu.driver in ("nvidia", "nvgpu")]
    ours = ours or [gpu for gpu in platform.gpus if gpu.driver in (None, "nouveau")]
    rows = map(releases.generation_named, dict.fromkeys(gpu.generation for gpu in ours))
    return [row for row in rows if row]


@lru_cache(maxsize=1024)
def _made_for(build: Build, releases: Releases) -> Key:
    """Its CUPTI, or else the CUDA version of the last toolkit that it is as new as; () if it predates them all."""
    if build.tool == "nsys" and build.cupti:
        return _cuda_key(build.cupti)
    # Each release of ncu belongs to one toolkit. In nsys even the build number can change the CUPTI.
    version = version_key(build.version)[: 2 if build.tool == "ncu" else None]
    reached = (row for row in releases.toolkit if version_key(row.build(build.tool))[: len(version)] <= version)
    return max((_cuda_key(row.cuda) for row in reached), default=()) if version else ()


def _beyond_table(build: Build, releases: Releases) -> bool:
    """Whether _made_for is only a lower bound."""
    release = version_key(build.version)[:2]
    return not build.cupti and all(version_key(row.build(build.tool))[:2] < release for row in releases.toolkit)


def _nearness(build: Build, releases: Releases, driver: Key) -> Key:
    """Higher is nearer. nsys should be no older than the driver, and ncu no newer."""
    made = _made_for(build, releases)
    if not driver:
        return ()
    if build.tool == "nsys":
        return (1, *(-part for part in made)) if made >= driver else (0, *made)
    return (1, *made) if made <= driver else (0, *(-part for part in made))


def _has_driver(platform: Platform) -> bool:
    return platform.driver is not None or (platform.kind == "wsl2" and platform.has_gpu)


def _meets(version: str, pin: str) -> bool:
    """A pin may go on to a build number that the version, as its folder or package spells it, leaves out."""
    return has_prefix(version, pin) or (len(version_key(version)) >= 3 and has_prefix(pin, version))


def _same_release(build: Build, version: str) -> bool:
    return has_prefix(build.version, _dotted(version_key(version)[:2]))


def _release_name(platform: Platform) -> str:
    system = _BOARD_SYSTEMS[platform.kind]
    return f"{system} {platform.release}" if platform.release else f"this unidentified {system} release"


def _skew(build: Build, level: Level, reason: str) -> Fit:
    return Fit(level, reason, _SKEW[build.tool])


def _named(words: dict[str, str], target: str) -> str | None:
    return next((meaning for word, meaning in words.items() if word in target), None)


def _cuda_key(version: str | None) -> Key:
    key = version_key(version or "")
    return (*key, 0)[:2] if key else ()


def _dotted(key: Key) -> str:
    return ".".join(map(str, key))
