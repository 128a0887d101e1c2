"""Recognises attempts to set a module parameter, and says what is wrong with each."""

import re
from difflib import get_close_matches
from functools import lru_cache

from profready.resources import kernel
from profready.resources.modprobe.syntax import cmdline_options, directives, lines, underscores

# What a parameter is called where the driver reports it, which people then copy.
_REPORTED_AS = {"NVreg_RestrictProfilingToAdminUsers": "RmProfilingAdminOnly"}
_LIKENESS = 0.85
_WRONG_MODULE = "it is set for the module"
_CURLY_QUOTES = re.compile("[\u2018-\u201f]")
_ODD_SPACES = re.compile("[\xa0\u2000-\u200b\u202f\u3000]")


@lru_cache(maxsize=1024)
def why_not_set(text: str, modules: frozenset[str], name: str, is_cmdline: bool) -> tuple[str, ...]:
    """For each attempt in the text to set `name` on one of `modules`, what stops it: "" where nothing does."""
    if is_cmdline:
        return tuple(
            _fault_in_cmdline(part, word, modules, name) for part in text.split() if (word := _mention(part, name))
        )
    if text.count("\0") * 3 > len(text):
        narrow = re.sub("[\0\udcff\udcfe]", "", text)
        return ("the file is saved as UTF-16",) if why_not_set(narrow, modules, name, False) else ()
    attempts = ((line, _mention(line.partition("#")[0], name)) for line in lines(text))
    faults = tuple(_fault_in_line(line, word, modules, name) for line, word in attempts if word)
    # A file that sets it under each name that the module can have is right, whichever this host uses.
    return tuple(why for why in faults if not why.startswith(_WRONG_MODULE)) if "" in faults else faults


def _mention(text: str, name: str) -> str | None:
    """The word that is, or stands for, the parameter's name."""
    wanted = name.lower()
    bare = wanted.partition("_")[2] or wanted
    reported = _REPORTED_AS.get(name, name).lower()
    words: list[str] = re.findall(r"[\w-]+", text, re.ASCII)
    for word in words:
        if underscores(word) == name:
            return word
    for word in words:
        lower = underscores(word).lower()
        if bare in lower or reported in lower or _is_like(lower, wanted):
            return word
    return None


def _is_like(word: str, wanted: str) -> bool:
    return bool(get_close_matches(word, [wanted], cutoff=_LIKENESS))


def _fault_in_cmdline(part: str, word: str, modules: frozenset[str], name: str) -> str:
    options = cmdline_options(part)
    if not options:
        return "the module's name and a dot are missing before the parameter"
    return _fault_in_option(options[0].module, options[0].rest, word, modules, name)


def _fault_in_line(line: str, word: str, modules: frozenset[str], name: str) -> str:
    parsed = directives(line.replace("\\", "\\\\"))
    if parsed and parsed[0].keyword == "install":
        return "" if underscores(word) == name else _fault_in_name(line, word, name)
    if parsed and parsed[0].keyword == "options" and kernel.as_bytes(word) not in parsed[0].module:
        why = _fault_in_option(parsed[0].module, parsed[0].rest, word, modules, name)
    else:
        why = _fault_in_keyword(line, word)
    if why and _CURLY_QUOTES.search(line):
        return "it has curly quotes"
    if why and _ODD_SPACES.search(line):
        return "it has a no-break or other unusual space"
    return why


def _fault_in_keyword(line: str, word: str) -> str:
    first = line.split()[0]
    if first.startswith("\ufeff"):
        return "the file starts with a byte order mark"
    if first[0] in "\"'`":
        return "the whole line is in quotes"
    if first == "options":
        return "the module's name and a space must come between `options` and the parameter"
    if first.lower().startswith("opt") and word not in first:
        return f"it starts with `{first}`, not `options`"
    return "the line does not start with `options`"


def _fault_in_option(module: str, options: str, word: str, modules: frozenset[str], name: str) -> str:
    if underscores(word) != name:
        return _fault_in_name(options, word, name)
    if module not in modules:
        return f"{_WRONG_MODULE} `{module}`"
    values = [value for found, value in kernel.arguments(options) if underscores(found) == name]
    if values and all(kernel.integer(value or "") is not None for value in values):
        return ""
    if re.search(rf"{re.escape(word)}( +=|= +[0-9])", options):
        return "it has spaces around `=`"
    if not values and f"'{word}" in options:
        return "the kernel does not know single quotes"
    if not values:
        return "the kernel does not see the name as a word of its own"
    return "the value is not a number" if all(values) else "it has no value"


def _fault_in_name(options: str, word: str, name: str) -> str:
    if re.search(rf"RegistryDwords\w*=[^ ]*{re.escape(word)}|RegistryDwords\w*=\"[^\"]*{re.escape(word)}", options):
        return f"the driver overwrites this key of RegistryDwords with {name}"
    if word.lower() == name.lower():
        return f"upper and lower case matter: the name is {name}"
    return f"the parameter is called {name}, not {word}"
