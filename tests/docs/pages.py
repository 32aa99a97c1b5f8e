"""The README and the pages under docs/, parsed as GitHub parses them."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


def parse(text):
    """Return the tokens of a Markdown text, in order."""
    return MarkdownIt("commonmark").enable("table").parse(text)


def code_blocks(text):
    """Return the fenced blocks. A block's `info` is its language, and its `map` its lines."""
    return [token for token in parse(text) if token.type == "fence"]
