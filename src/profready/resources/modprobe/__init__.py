"""What modprobe would hand to the kernel, given modprobe.d and the kernel's command line."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from profready.model.files import Files, Unread
from profready.resources import kernel
from profready.resources.files import dropins
from profready.resources.files.patterns import wildcard_matches
from profready.resources.modprobe.syntax import Call, Directive, calls, cmdline_options, directives, underscores
from profready.resources.modprobe.typos import why_not_set

_FOLDERS = dropins.folders("modprobe.d")
PATHS = (f"{_FOLDERS[0]}/*", *(f"{folder}/*.conf" for folder in _FOLDERS[1:]))

_MAX_INSTALL_DEPTH = 8
_FIRST_TAG = 0x100  # above every byte
_MODULE_NAME = re.compile(r"[\w-]+", re.ASCII)
# Put aside on purpose, by a person, an editor or a package manager.
_BACKUP = re.compile(r"(~|\.(bak|backup|old|orig|save|disabled|off|dpkg-\w+|ucf-\w+|(rpm|pac)(new|save|orig)))$")


class Setting(NamedTuple):
    value: int | None  # None: the kernel rejects it, and the module fails to load
    source: str


class NearMiss(NamedTuple):
    source: str
    why: str


class _Load(NamedTuple):
    """Where `modprobe MODULE` ends up."""

    names: tuple[str, ...]  # every name on the way
    options: str  # what the kernel is given
    broken_by: str | None = None  # the file whose install command the shell refuses


_Config = tuple[tuple[str, tuple[Directive, ...]], ...]


def parameter(files: Files, module: str, name: str) -> Setting | None:
    """The value that an integer parameter gets from `modprobe MODULE`; None where nothing sets it."""
    return _parameter(_texts(files), underscores(module), underscores(name))


def real_names(files: Files, module: str) -> list[str]:
    """`module`, then the names that aliases and install commands load it by, as the files spell them."""
    return list(_real_names(_texts(files), module))


def near_misses(files: Files, module: str, name: str) -> list[NearMiss]:
    """What was clearly meant to set the parameter, and does not."""
    texts = _texts(files)
    modules = frozenset(map(underscores, _real_names(texts, module)))
    misses = [
        NearMiss(source, why)
        for source, text in texts
        for why in why_not_set(text, modules, name, source == kernel.CMDLINE)
        if why
    ]
    misses += (
        NearMiss(path, why) for path, text, why in _ignored(files, texts) if why_not_set(text, modules, name, False)
    )
    return list(dict.fromkeys(misses))


def _texts(files: Files) -> tuple[tuple[str, str], ...]:
    """Each source that modprobe reads, with its text, in order."""

    def is_no_folder(path: str) -> bool:
        node = files.node(path)
        if node and node.leads_to in "NL":
            _require_no_twin(files, path)
        return node is not None and "d" not in (node.kind, node.leads_to)

    sources = [*dropins.in_order(files, _FOLDERS, is_no_folder), kernel.CMDLINE]
    return tuple((source, files.text(source) or "") for source in sources)


def _require_no_twin(files: Files, dangling: str) -> None:
    """A dangling link masks a file for kmod 30, and not for kmod 34."""
    folder, _, name = dangling.rpartition("/")
    for weaker in _FOLDERS[_FOLDERS.index(folder) + 1 :]:
        if files.text(f"{weaker}/{name}"):
            raise Unread(f"{dangling} is a dangling link, which only some versions of kmod let mask {weaker}/{name}")


def _ignored(files: Files, texts: tuple[tuple[str, str], ...]) -> Iterator[tuple[str, str, str]]:
    """The files that modprobe passes over: path, text and reason."""
    read = {source.rpartition("/")[2]: (source, text) for source, text in texts[:-1]}
    seen = {text for _, text in texts}  # a copy, such as /lib's view of /usr/lib, loses nothing
    for folder in _FOLDERS:
        for name in files.listdir(folder):
            if name in read:
                why = f"it is masked by {read[name][0]}"
            elif folder == _FOLDERS[0] and not _BACKUP.search(name):
                why = "the file's name does not end in .conf"
            else:
                continue
            text = files.text(f"{folder}/{name}")
            if text and text not in seen:
                seen.add(text)
                yield f"{folder}/{name}", text, why


def _config(texts: tuple[tuple[str, str], ...]) -> _Config:
    return tuple(
        (source, cmdline_options(text) if source == kernel.CMDLINE else directives(text)) for source, text in texts
    )


def _real_names(texts: tuple[tuple[str, str], ...], module: str) -> tuple[str, ...]:
    spellings: dict[str, str] = {}
    for name in _load(_config(texts), module, Call(module, "", False)).names:
        if _MODULE_NAME.fullmatch(name):
            spellings.setdefault(underscores(name), name)
    return tuple(spellings.values())


def _parameter(texts: tuple[tuple[str, str], ...], module: str, name: str) -> Setting | None:
    # Options from many files are joined, and may pass through a shell, before the kernel splits them again.
    # A tag after each mention of the name, one character for each source, survives all that.
    config = tuple(
        (source, _tagged(lines, name, chr(_FIRST_TAG + index))) for index, (source, lines) in enumerate(_config(texts))
    )
    load = _load(config, module, Call(module, "", False))
    if load.broken_by:
        return Setting(None, load.broken_by)
    setting = None
    for word, value in kernel.arguments(load.options):
        if underscores(word[:-1]) == name and ord(word[-1]) >= _FIRST_TAG:
            setting = Setting(kernel.integer(value or ""), texts[ord(word[-1]) - _FIRST_TAG][0])
            if setting.value is None:
                break  # no later value makes up for it
    return setting


@lru_cache(maxsize=1024)
def _tagged(lines: tuple[Directive, ...], name: str, tag: str) -> tuple[Directive, ...]:
    mention = re.escape(name).replace("_", "[-_]")
    return tuple(line._replace(rest=re.sub(mention, rf"\g<0>{tag}", line.rest)) for line in lines)


def _load(config: _Config, module: str, call: Call, depth: int = 0) -> _Load:
    """Follow one run of modprobe.

    Where the module is switched off, or left to a script, this gives what a plain load would get.
    """
    lines = [(source, line) for source, parsed in config for line in parsed]
    asked = underscores(call.module)
    aliases = [
        line
        for _, line in lines
        if line.keyword == "alias" and line.rest not in ("off", "null") and wildcard_matches(line.module, asked)
    ]
    names = (call.module, *(alias.rest for alias in aliases))
    alias, real = (aliases[0].module, underscores(aliases[0].rest)) if aliases else (asked, asked)
    own = (line.rest for _, line in lines if line.keyword == "options" and line.module in (alias, real))
    options = " ".join((*own, call.options))
    if call.ignores_install:
        return _Load(names, options)
    for source, line in lines:
        if line.keyword == "install" and wildcard_matches(line.module, real):
            inner = calls(line.rest.replace("$CMDLINE_OPTS", options))
            if inner is None or depth == _MAX_INSTALL_DEPTH:
                return _Load(names, "", source)
            # The command may load helpers as well.
            family = (underscores(module), real)
            ours = [each for each in inner if underscores(each.module).startswith(family)]
            if not ours:
                break
            load = _Load((), ours[0].options) if ours[0].is_insmod else _load(config, module, ours[0], depth + 1)
            return load._replace(names=names + load.names)
    return _Load(names, options)
