"""The tutorial and the README's example work as pasted."""

import re

import pytest

from tests.docs import tutorial
from tests.docs.pages import README, code_blocks, parse, read
from tests.support.helpers import cli


def test_the_tutorial_shows_and_explains_what_its_commands_print(tmp_path):
    text = read(tutorial.PAGE)
    outputs = tutorial.follow(tutorial.read_steps(text), tmp_path)

    assert text == tutorial.refreshed(text, outputs), "Run: python -m tests.docs.tutorial"

    # The prose is not refreshed, so its figures and its reasoning are checked against the report.
    report = read(tmp_path / "report" / "report.md").replace("\\", "")
    prose = " ".join(token.content for token in parse(text) if token.type == "inline")
    estimates = re.findall(r"\S+\d \[.*?\]", prose)
    assert len(estimates) >= 4
    for estimate in estimates:
        assert estimate in report
        assert re.fullmatch(r"\+[\d.]+ \[[\d.]+, [\d.]+\]", estimate), "It must lie above zero."
    assert "**Judge inflated**" in prose
    assert "base → tuned: Judge inflated." in report


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("a (1)\n", "a (1)\n", True),
        ("a 1\n", "a 2\n", False),
        ("a\n", "a\nb\n", False),
        ("", "a\n", False),
        ("a ... c\n", "a b c\n", True),
        ("a ...\n", "a b\nc\n", False),
        ("...\nc\n", "a\nb\nc\n", True),
        ("...\nc\n", "a\nb\n", False),
    ],
)
def test_only_dots_stand_for_other_text(shown, printed, same):
    assert tutorial.matches(shown, printed) == same


def test_the_readmes_python_example_runs_as_pasted(tmp_path, monkeypatch, capsys):
    blocks = code_blocks(read(README))
    position = [block.info for block in blocks].index("python")
    command, example, shown = blocks[position - 1 : position + 2]
    monkeypatch.chdir(tmp_path)

    program, *arguments = command.content.partition("#")[0].split()
    assert program == "annotate-app"
    cli(*arguments)
    exec(example.content, {})

    assert capsys.readouterr().out == shown.content
    assert "The raters are simulated" in read(tmp_path / "report" / "report.html")
