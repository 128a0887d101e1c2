"""The manual's links lead somewhere, and its commands use options that exist."""

import functools
import re

import click
import pytest
from lab.controller import PROJECT
from markdown_it import MarkdownIt

from profready.cli import main

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")]
each_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)


@functools.cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = [found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_relative_links_and_anchors(page):
    links = filter(None, (token.attrGet("href") or token.attrGet("src") for token in tokens(page)))
    assert [link for link in links if "://" not in link and not leads_somewhere(page, link)] == []


@each_page
def test_commands_and_their_options_exist(page):
    code = "\n".join(token.content for token in tokens(page) if token.type in ("fence", "code_inline"))
    for verb, rest in re.findall(r"(?m)(?:^|[$(] ?|sudo |or: )profready (?!snapshot \d)([a-z][a-z-]+)([^\n|#]*)", code):
        command = main.get_command(click.Context(main), verb)
        assert command, verb
        known = {"--help", *(name for option in command.params for name in option.opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", rest)) <= known, verb + rest
