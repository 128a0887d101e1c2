"""Where a profiler that suits a host can come from: the host itself, the controller, or a repository."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING, NamedTuple

from profready.checks.shared.machine import Machine
from profready.checks.shared.profilers import build_fit, cuda_of
from profready.model.policy import PREFIX
from profready.nvidia import fit
from profready.nvidia.fit import Build, Fit, Level
from profready.nvidia.releases import Tool, has_prefix
from profready.resources import packages
from profready.resources.installs import Joined, Part, Uploaded
from profready.resources.packages import Packaged

if TYPE_CHECKING:
    from profready.nvidia.installers import Find, Offer


class Source(NamedTuple):
    state: Joined | Uploaded | Packaged
    versions: tuple[str, ...]  # that it may turn out to be
    level: Level


def find(machine: Machine, tool: Tool, to_beat: Level) -> tuple[Source | None, list[str]]:
    """One that suits the host better than `to_beat`, and why the packages that were passed over will not do."""
    refusals: list[str] = []
    source = _joined(machine, tool, to_beat)
    to_beat = source.level if source else to_beat
    if machine.policy.packages and to_beat is not Level.RIGHT:
        source = _uploaded(machine, tool, machine.policy.packages, to_beat, refusals) or source
    # What a repository offers is not known beforehand, so a tool that may do is left alone.
    if not source and machine.policy.install and to_beat is Level.WRONG:
        source = _packaged(machine, tool, refusals)
    return source, refusals


def _best(machine: Machine, tool: Tool, builds: list[Build], to_beat: Level) -> Build | None:
    better = (build for build in builds if build_fit(machine, build).level > to_beat)
    return fit.best(better, machine.platform, machine.releases, cuda_of(machine), machine.policy.pin(tool))


def _is_free(machine: Machine, state: Joined | Uploaded) -> bool:
    return machine.snapshot.node(state.path) is None


def _joined(machine: Machine, tool: Tool, to_beat: Level) -> Source | None:
    """Debian's nsys has its importer, but in another folder."""
    tools = machine.tools
    states = {
        build: state
        for path, importer in tools.stray_importers.items()
        if (nsys := tools.profilers[path]).tool == tool and not (tools.weakness(path) or tools.weakness(importer))
        for build in nsys.builds
        for state in [Joined(f"nsys-{build.version}", True, posixpath.dirname(path), posixpath.dirname(importer))]
        if _is_free(machine, state)
    }
    best = _best(machine, tool, list(states), to_beat)
    return Source(states[best], (best.version,), build_fit(machine, best).level) if best else None


def _uploaded(machine: Machine, tool: Tool, folder: str, to_beat: Level, refusals: list[str]) -> Source | None:
    from profready.nvidia import installers  # only the few hosts that get here pay for its decompressors

    finds: list[Find] = []
    for source in installers.sources(folder, tool):
        # Opening a package takes seconds, and its name often shows that there is no need.
        named = None if source.is_dir() else installers.version_in(source.name.partition("_")[0], source.name)
        if named and (verdict := build_fit(machine, Build(tool, named))).level is Level.WRONG:
            refusals.append(f"{source} will not do: {verdict.reason}")
            continue
        survey = installers.once(installers.survey, source)
        finds += survey.finds
        refusals[:0] = filter(None, [survey.damage])
    refusals += [
        f"the version of the {tool} in {f.origin} is not known" for f in finds if f.holds == tool and not f.version
    ]

    states: dict[Build, Uploaded] = {}
    for offer in installers.offers(finds, tool):
        state, verdict = _upload_of(offer), _offer_fit(machine, offer)
        if verdict.level is Level.WRONG:
            refusals.append(f"the {tool} {offer.build.version} in {offer.program.origin} will not do: {verdict.reason}")
        elif _is_free(machine, state):
            states.setdefault(offer.build, state)
        else:
            refusals.append(f"{state.path} is there already; to get it afresh, first roll back with --check {tool}")
    if best := _best(machine, tool, list(states), to_beat):
        return Source(states[best], (best.version,), build_fit(machine, best).level)
    refusals += [] if refusals else [f"{PREFIX}packages, {folder}, holds no {tool}"]
    return None


def _offer_fit(machine: Machine, offer: Offer) -> Fit:
    platform = machine.platform
    verdict = fit.foreign_fit(offer.build.tool, offer.program.arch, platform) or build_fit(machine, offer.build)
    is_whole = offer.companion or (offer.build.tool == "nsys" and platform.is_board)
    if verdict.level > Level.WRONG and not is_whole:
        return Fit(
            Level.WRONG, f"it comes without its {'QdstrmImporter' if offer.build.tool == 'nsys' else 'sections'}"
        )
    return verdict


def _upload_of(offer: Offer) -> Uploaded:
    build, program, companion = offer
    places = [(program, f"target/{program.name}" if build.tool == "ncu" else program.name)]
    places += [(companion, companion.name)] if companion else []
    parts = tuple(Part(str(each.source), each.folder, place) for each, place in places)
    return Uploaded(f"{build.tool}-{build.version}", True, parts, program.origin)


def _packaged(machine: Machine, tool: Tool, refusals: list[str]) -> Source | None:
    if machine.platform.kind == "drive":
        return None
    versions = fit.acceptable(tool, machine.platform, machine.releases, cuda_of(machine), machine.policy.pin(tool))
    if not versions:
        return None
    if not packages.has_repositories(machine.snapshot):
        refusals.append("this host has no apt, dnf, yum or pacman repository")
        return None
    state = Packaged(f"{tool}-{versions[0]}", True, fit.PRODUCTS[tool], versions)
    snapshot = machine.snapshot
    if state.was_not_on_offer(snapshot) and not packages.repositories_changed_since(snapshot, state.path):
        refusals.append(
            f"no repository of this host offers {state.product} {versions[0]}, or another version that suits it "
            f"(they are asked again once one is added, or after a rollback with --check {tool})"
        )
        return None
    present = [p.version for p in machine.tools.profilers.values() if p.tool == tool and p.version and p.is_install]
    if state.added(snapshot) and any(has_prefix(have, want) for have in present for want in versions):
        return None  # the repository has been tried, and this is what it had
    return Source(state, versions, Level.DOUBTFUL)
