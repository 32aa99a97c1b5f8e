"""The `example` and `simulate` commands, which the tutorial uses in place of models and raters."""

from pathlib import Path

import click

from annotate_app.cli import common
from annotate_app.cli.common import main, open_study, say, study_argument
from annotate_app.errors import count


@main.command()
@click.argument("folder", metavar="[DIR]", type=common.PATH, default="example")
def example(folder: Path) -> None:
    """Write the tutorial's prompts, images and scores to a new folder."""
    from annotate_app.demo.example_files import SYSTEMS, example_prompts, write_example

    write_example(folder, common.progress)
    say(f"Wrote the example to {folder}. Its images are drawn and its judge is scripted.")
    say(f"  prompts.csv  {count(len(example_prompts()), 'prompt')}, with pictures in references/")
    say(f"  images/      an image of each prompt by each system: {', '.join(SYSTEMS)}")
    say("  judge.csv    the judge's score of each image, from 0 to 1")
    say("  scores.csv   those scores and simulated ratings from 1 to 5, for trying audit")


@main.command()
@study_argument
def simulate(folder: Path) -> None:
    """Have simulated raters finish the tutorial's study.

    It refuses a study with any prompt or image that `annotate-app example` did not write.
    """
    from annotate_app.demo.example_raters import finish_plan

    for name, images in finish_plan(open_study(folder)).items():
        say(f"{name} rated {count(images, 'image')}.")
    say(f"Next: annotate-app report {folder} --out report")
