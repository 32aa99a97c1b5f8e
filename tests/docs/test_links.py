"""Every relative link and image in the README and docs/ leads to a file, and to its heading."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, parse, read
from tests.support.helpers import write


def anchors_of(page):
    """Return the anchors that GitHub gives to the headings. A repeated one gets -1, -2 and so on."""
    tokens = parse(read(page))
    names = []
    anchors = set()
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(part.content for part in tokens[position + 1].children)
            name = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            anchors.add(f"{name}-{names.count(name)}" if name in names else name)
            names.append(name)
    return anchors


def links_of(page):
    for token in parse(read(page)):
        for part in token.children or ():
            if link := part.attrGet("href") or part.attrGet("src"):
                yield link


def broken_links(page):
    broken = []
    for link in links_of(page):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        if not target.exists() or (
            url.fragment and unquote(url.fragment) not in anchors_of(target)
        ):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    write(tmp_path / "b.md", "## The `study.yaml` file\n\n```sh\n# comment\n```\n")
    links = "[1](b.md#the-studyyaml-file) [2](#top) [3](b.md#comment) [4](#gone) ![5](c.png)"
    page = write(tmp_path / "a.md", f"# Top\n\n{links}\n")
    assert broken_links(page) == ["b.md#comment", "#gone", "c.png"]
