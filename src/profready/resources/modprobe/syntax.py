"""The lines of modprobe.d as libkmod splits them, and install commands as the shell does."""

import re
from functools import lru_cache
from typing import NamedTuple

from profready.resources.kernel import as_bytes

_LINE = re.compile(r"(?:[^\\\n]+|\\.?)+", re.DOTALL)
_DIRECTIVE = re.compile(r"[ \t]*(options|install|alias)[ \t]+([^ \t]+)[ \t](.+)")
_CMDLINE_WORD = re.compile(r'(?:[^\s"]+|"[^"]*"?)+', re.ASCII)
_CMDLINE_OPTION = re.compile(r'("?)([^."=]+)\.([^."=]*)(?:=(.*))?')

_SHELL_QUOTED = r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\""""
_SHELL_TOKEN = re.compile(
    rf"""(?P<comment>\#.*)|(?P<end>[;&|()])|(?P<redirection>[0-9]?[<>]+&?[ \t]*[^ \t;&|()]*)"""
    rf"""|(?P<word>(?:[^ \t;&|()<>'"\\]|{_SHELL_QUOTED})+)|(?P<open_quote>['"])"""
)
_FLAGS_WITH_VALUE = ("-C", "--config", "-d", "--dirname", "-S", "--set-version")


class Directive(NamedTuple):
    keyword: str  # options, install or alias
    module: str  # with underscores
    rest: str


class Call(NamedTuple):
    """A command that loads a module."""

    module: str
    options: str
    ignores_install: bool
    is_insmod: bool = False


def underscores(name: str) -> str:
    """Dashes count as underscores, except in a wildcard's brackets."""
    if "[" not in name:
        return name.replace("-", "_")
    return re.sub(r"(\[[^\]]*\]?)|-", lambda found: found[1] or "_", name)


def lines(text: str) -> list[str]:
    """A backslash joins lines, comments too, and is dropped before anything else. A carriage return is a letter."""
    return [re.sub(r"\\\n|\\(.?)", r"\1", line) for line in _LINE.findall(text)]


@lru_cache(maxsize=1024)
def directives(text: str) -> tuple[Directive, ...]:
    result = []
    for line in lines(as_bytes(text)):
        if found := _DIRECTIVE.match(line.partition("\0")[0]):
            keyword, module, rest = found.groups()
            rest = rest if keyword == "install" else rest.replace("\t", " ")
            if keyword == "alias":
                rest = rest.lstrip(" ").partition(" ")[0]
            if rest:
                result.append(Directive(keyword, underscores(module), rest))
    return tuple(result)


def cmdline_options(text: str) -> tuple[Directive, ...]:
    """Each `module.name=value`. Unlike the kernel, modprobe reads on past `--`."""
    result = []
    for word in _CMDLINE_WORD.findall(as_bytes(text)):
        if "." in word and (found := _CMDLINE_OPTION.fullmatch(word)):
            quote, module, name, value = found.groups()
            result.append(
                Directive("options", underscores(module), name if value is None else f"{name}={quote}{value}")
            )
    return tuple(result)


@lru_cache(maxsize=256)
def calls(script: str) -> tuple[Call, ...] | None:
    """The loads in a line of shell; None where a quote is left open, so that none of it runs."""
    commands: list[list[str]] = [[]]
    for token in _SHELL_TOKEN.finditer(script):
        if token["open_quote"]:
            return None
        if token["end"]:
            commands.append([])
        elif token["word"]:
            commands[-1].append(re.sub(_SHELL_QUOTED, r"\1\2\3", token["word"]))
    return tuple(call for words in commands if (call := _call(words)))


def _call(words: list[str]) -> Call | None:
    rest = iter(words)
    programs = (word.rpartition("/")[2] for word in rest)
    program = next((name for name in programs if name in ("modprobe", "insmod")), None)
    flags, operands = set(), []
    for word in rest:
        if word in _FLAGS_WITH_VALUE:
            next(rest, None)
        elif word.startswith("--"):
            flags.add(word)
        elif word.startswith("-"):
            flags.update(word[1:])
        else:
            operands.append(word)
    if not operands or flags & {"r", "--remove", "n", "--dry-run"}:
        return None
    if program == "insmod":
        return Call(operands[0].rpartition("/")[2].partition(".")[0], " ".join(operands[1:]), True, True)
    options = "" if flags & {"a", "--all"} else " ".join(map(_requote, operands[1:]))
    return Call(operands[0], options, bool(flags & {"i", "--ignore-install"}))


def _requote(option: str) -> str:
    """modprobe puts back the quotes that the shell took from a value with spaces."""
    name, _, value = option.partition("=")
    return f'{name}="{value}"' if " " in value and value[0] not in "\"'" else option
