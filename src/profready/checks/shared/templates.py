"""Finds and fills in the templates of the files that profready writes."""

import functools
import shlex
from collections.abc import Hashable
from importlib import resources
from pathlib import Path

import jinja2

from profready.model.files import Unread
from profready.nvidia.platform import Platform
from profready.resources.sudoers import quote as sudoers_quote


def render(name: str, platform: Platform, own_folder: str | None, **values: Hashable) -> str:
    """Looks in the user's folder, then ours; in each, by target type, then distro family, then common."""
    targets = (platform.kind, "container") if platform.container else (platform.kind,)
    return _render(name, (*targets, platform.family, "common"), own_folder, **values)


@functools.lru_cache(maxsize=256)
def _render(name: str, folders: tuple[str, ...], own_folder: str | None, **values: Hashable) -> str:
    try:
        return _environment(folders, own_folder).get_template(f"{name}.j2").render(values)
    except (jinja2.TemplateError, ValueError) as error:
        raise Unread(f"cannot fill in the template {name}.j2: {error}") from error


@functools.cache
def _environment(folders: tuple[str, ...], own_folder: str | None) -> jinja2.Environment:
    own = [Path(own_folder, folder) for folder in (*folders, "")] if own_folder else []
    ours = [Path(str(resources.files("profready.templates")), folder) for folder in folders]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*own, *ours], encoding="utf-8-sig"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shell": shlex.quote, "sudoers": sudoers_quote}
    return environment
