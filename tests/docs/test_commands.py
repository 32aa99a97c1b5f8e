"""The manual names every command, and every flag for the command that takes it.

A flag counts for a command when it stands, as code:

- after the command's name, like `plan STUDY --effect`;
- in a section whose heading is the command's name; or
- in a table whose first heading, or whose row's first cell, names the command.
"""

import re
from collections import defaultdict

import click

from annotate_app.cli import main
from tests.docs.pages import PAGES, parse, read

NOT_THE_MANUAL = ("README.md", "tutorial.md", "development.md", "performance.md")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def flags_of(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    return {name for option in options for name in option.opts + option.secondary_opts}


def command_in(code):
    """Return the command that this code starts with, or None."""
    words = code.removeprefix("annotate-app ").split()
    if words and words[0] in main.commands:
        return words[0]
    return None


def shell_commands(block):
    """Return the annotate-app commands of a shell block, each on one line, without comments."""
    return re.findall(r"annotate-app [^#&|\n]*", block.content.replace("\\\n", " "))


def inline_code(token):
    return [part.content for part in token.children or () if part.type == "code_inline"]


def commands_in(token):
    return {command_in(code) for code in inline_code(token)} - {None}


def code_with_context(text):
    """Yield each piece of code, with the commands that its section, table and row are about."""
    tokens = parse(text)
    headings = {}  # by tag, such as "h2"
    table_commands = set()
    row_commands = set()
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            headings = {tag: title for tag, title in headings.items() if tag < token.tag}
            headings[token.tag] = tokens[position + 1].content.strip("`")
        elif token.type == "tr_open":
            row_commands = commands_in(tokens[position + 2])  # its first cell
            if tokens[position - 1].type == "thead_open":
                table_commands = row_commands
        elif token.type == "table_close":
            table_commands = set()
            row_commands = set()
        section_commands = set(headings.values()) & set(main.commands)
        pieces = shell_commands(token) if token.info == "sh" else inline_code(token)
        for code in pieces:
            yield code, row_commands or table_commands or section_commands


def documented(*texts):
    """Return each command that the texts name, with the flags that they give for it."""
    flags = defaultdict(set)
    for text in texts:
        for code, context in code_with_context(text):
            command = command_in(code)
            for owner in [command] if command else context:
                flags[owner].update(FLAG.findall(code))
    return dict(flags)


def test_the_manual_has_every_command_and_flag():
    manual = documented(*(read(page) for page in PAGES if page.name not in NOT_THE_MANUAL))
    missing = [name for name in main.commands if name not in manual]
    for name, command in main.commands.items():
        missing += [
            f"{name} {flag}" for flag in sorted(flags_of(command) - manual.get(name, set()))
        ]
    assert not missing, f"Add to the manual: {', '.join(missing)}"


def test_the_manual_has_the_programs_own_flags():
    manual = "".join(read(page) for page in PAGES)
    assert [flag for flag in flags_of(main) if f"`annotate-app {flag}`" not in manual] == []


def test_no_page_gives_a_command_a_flag_that_it_lacks():
    unknown = []
    for page in PAGES:
        for code, _ in code_with_context(read(page)):
            if name := command_in(code):
                known = {"--help", *flags_of(main.commands[name])}
                unknown += [(page.name, name, f) for f in FLAG.findall(code) if f not in known]
    assert unknown == []


def test_a_flag_counts_only_for_its_own_command():
    text = """
Run `plan STUDY --effect 3`. This `--stray` belongs to nothing.

| `crowd` flag | Sets |
|---|---|
| `--places N` | More than `--code` |

| Command | Flag |
|---|---|
| `demo`, `serve` | `--port` |

After the table, `--loose`.

## judge

### Details

`--tau`, and `reason --hops`.

## Other

`--elsewhere`

```sh
annotate-app init study \\
    --protocol wise  # not --this
```
"""
    assert documented(text) == {
        "plan": {"--effect"},
        "crowd": {"--places", "--code"},
        "demo": {"--port"},
        "serve": {"--port"},
        "judge": {"--tau"},
        "reason": {"--hops"},
        "init": {"--protocol"},
    }
