"""Run this to rewrite the errors and causes in docs/troubleshooting.md from the signatures."""

import re
from pathlib import Path

from profready.explain.signatures import rank, signatures, suspects

PAGE = Path(__file__).parents[1] / "docs" / "troubleshooting.md"
MARK = "<!-- From here on, tests/explain/troubleshooting.py writes this page from signatures.toml. -->\n"
SHOWN_PHRASES = 8


def shown(pattern):
    """The pattern with the first of each set of alternatives, and without the words that it may do without."""
    return re.sub(r"\{([^|}]*)[^}]*\}", r"\1", re.sub(r"<[a-z-]+>\* ", "", pattern.text)).strip("^$")


def example(pattern):
    return re.sub("<[a-z-]+>", lambda name: signatures().families[name[0]][0], shown(pattern))


def families():
    for name, phrases in signatures().families.items():
        if any(name in row for row in index()):
            yield f"| `{name}` | {', '.join(phrases[:SHOWN_PHRASES])}{', ...' if phrases[SHOWN_PHRASES:] else ''} |"


def index():
    """A row for each pattern: the causes that it points to by itself, or else in the right surroundings."""
    data = signatures()
    for name in dict.fromkeys(sign.when[0] for sign in data.signs):
        alone = [cause.id for cause in rank(suspects({name: ""}))]
        causes = alone or dict.fromkeys(sign.cause for sign in data.signs if sign.when[0] == name)
        links = ", ".join(f"[{cause}](#{cause})" for cause in causes)
        texts = "<br>".join(f"`{shown(pattern)}`" for pattern in data.lists[name])
        yield f"| {texts} | {'' if alone else 'With other signs: '}{links} |"


def generated():
    notation = "`...` stands for text that varies, and `&` joins two texts on one line. The likeliest cause is first."
    lines = ["", "## By error text", "", notation, ""]
    lines += ["| The output has | Causes |", "|---|---|", *index(), ""]
    lines += ["| In that table | Stands for |", "|---|---|", *families(), "", "## Causes"]
    for cause in signatures().causes.values():
        lines += ["", f"### {cause.id}", "", cause.summary, "", cause.advice]
        if cause.check:
            lines += ["", f"The check that settles it: `{cause.check.replace(' or ', '` or `')}`."]
    return "\n".join(lines) + "\n"


def page():
    return PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK + generated()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
