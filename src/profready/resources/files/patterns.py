"""The C library's wildcards and regular expressions, put in Python's terms."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "cntrl": "\0-\x1f\x7f",
    "digit": "0-9",
    "graph": '"-~!',
    "lower": "a-z",
    "print": " -~",
    "punct": '"-/!:-@[-`{-~',
    "space": " \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}
_CLASS = re.compile(rf"\[:({'|'.join(_CLASSES)}):\]")
# A repeated group, and escapes, brackets and doubled signs that mean something else to Python.
_NOT_PORTABLE = re.compile(r"\)[*+{]|\\[\w<>`']|\[[^\]\[]*[\[\\]|[*+?}][+?]|--|&&|~~|\|\|")
_MAX_CHOICES = 5


def _spell_out_classes(pattern: str) -> str:
    return _CLASS.sub(lambda found: _CLASSES[found[1]], pattern)


def wildcard_matches(pattern: str, text: str) -> bool:
    """fnmatch(3) without flags."""
    if "*" not in pattern and "?" not in pattern and "[" not in pattern:
        return pattern == text
    pattern = re.sub(r"\\(.)", lambda found: f"[{found[1]}]" if found[1] in "*?[" else found[1], pattern)
    return fnmatchcase(text, _spell_out_classes(pattern.replace("[^", "[!")))


def glob_matches(pattern: str, path: str) -> bool:
    """glob(3): no wildcard matches a slash."""
    return pattern.count("/") == path.count("/") and all(map(wildcard_matches, pattern.split("/"), path.split("/")))


@lru_cache(maxsize=1024)
def regex_matches(pattern: str, text: str) -> bool | None:
    """regexec(3) with an extended expression. None where Python cannot tell, or might backtrack for hours."""
    pattern = _spell_out_classes(pattern).replace("^(?i)", "(?i)^", 1)
    if _NOT_PORTABLE.search(pattern) or len(re.findall(r"[*+?{]|\|[^|)]*\)", pattern)) > _MAX_CHOICES:
        return None
    try:
        return bool(re.search(pattern, text))
    except (re.error, OverflowError, RecursionError):
        return None
