"""Tables in the terminal show users' names whole, and as plain text."""

import pytest

from annotate_app.cli.common import say_table


@pytest.mark.parametrize(
    "terminal",
    [{}, {"COLUMNS": "20"}, {"FORCE_COLOR": "1"}, {"FORCE_COLOR": "1", "TERM": "dumb"}],
)
def test_a_name_is_never_cut_wrapped_or_styled(terminal, monkeypatch, capsys):
    for variable, value in terminal.items():
        monkeypatch.setenv(variable, value)
    name = "[bold]x[/bold] [/] :smile: https://example.org 42" + " long" * 60
    say_table(["System", "Images"], [(name, 1234)])
    assert capsys.readouterr().out.splitlines() == [
        "System".ljust(len(name)) + "  Images",
        name + "   1,234",
    ]


def test_wide_and_escaped_characters_keep_the_columns_aligned(capsys):
    say_table(["Rater", "Link"], [("张三", "yes"), ("\x1b[2J", "no"), ("a\nb\tc", "no")])
    assert capsys.readouterr().out.splitlines() == [
        "Rater    Link",
        "张三      yes",
        r"\x1b[2J    no",
        r"a\nb\tc    no",
    ]
