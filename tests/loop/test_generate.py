import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from annotate_app.db import models as m
from annotate_app.loop import run_records
from annotate_app.study.folder import StudyFolder
from tests.support.helpers import cli, contents, paint, refused, write

LONG = "very " * 600


@pytest.fixture
def folder(empty, tmp_path):
    cli("import", empty, write(tmp_path / "p.csv", f"id,prompt\na,A flag\nb,一只猫\nc,{LONG}long"))
    return empty


def drawn(folder, system):
    query = select(m.Prompt.key, m.Image.sample, m.File.path).select_from(m.Image)
    with StudyFolder(folder) as study, study.db.read() as session:
        found = session.execute(
            query.join(m.Prompt).join(m.File).join(m.System).where(m.System.name == system)
        )
        return {
            key + sample: np.asarray(Image.open(folder / path), dtype=int)
            for key, sample, path in found
        }


def alike(one, other):
    """Sums are taken in another order in another batch, which can move a value by one level."""
    return np.abs(one - other).max() <= 1


@pytest.mark.parametrize("family", ["unet", "klein"])
def test_a_prompts_noise_is_its_own_whatever_the_batch_or_the_interruption(
    folder, pipelines, family
):
    flags = "--model", pipelines(family), "--steps", 2, "--size", 16
    output = cli("generate", folder, "--system", "whole", *flags, "--samples", 2)
    assert "Generated 6 images" in output and "cuts 1 prompt short: c." in output
    cli("generate", folder, "--system", "parts", *flags, "--prompts", 1, "--batch", 1)
    assert "5 images to do" in cli(
        "generate", folder, "--system", "parts", "--samples", 2, "--dry-run"
    )
    assert "Generated 5 images; 1 done before" in cli(
        "generate", folder, "--system", "parts", "--samples", 2
    )
    cli("generate", folder, "--system", "other", *flags, "--seed", 1, "--prompts", 1)
    whole, parts = drawn(folder, "whole"), drawn(folder, "parts")
    assert whole.keys() == parts.keys() == {"a", "a1", "b", "b1", "c", "c1"}
    assert whole["a"].shape == (16, 16, 3)
    assert all(alike(whole[key], parts[key]) for key in whole)
    assert not alike(whole["a"], whole["a1"]) and not alike(whole["a"], drawn(folder, "other")["a"])
    with StudyFolder(folder) as study:
        assert run_records.recorded(study, "generate", "whole")["revision"].startswith("sha256:")
    cli("check", folder)


def test_references_and_rewrites_reach_a_pipeline_that_takes_them(
    database, folder, pipelines, tmp_path
):
    for name, colour in (("red", "red"), ("blue", "blue")):
        corpus = paint(tmp_path / name / "flag.png", colour, (96, 64)).parent
        cli(
            "reason",
            folder,
            "--system",
            name,
            "--mode",
            "blind",
            "--corpus",
            corpus,
            "--prompts",
            2,
        )
    klein = "--model", pipelines("klein"), "--steps", 2, "--size", 16
    assert "until reason succeeds on them: 1 prompt (c)" in cli(
        "generate", folder, "--system", "red", *klein
    )
    cli("generate", folder, "--system", "blue", *klein)
    cli("generate", folder, "--system", "copy", "--searches-from", "red", *klein)
    red, blue, copy = (drawn(folder, name) for name in ("red", "blue", "copy"))
    assert (
        (red["a"] != blue["a"]).any()
        and (red["b"] == blue["b"]).all()
        and (red["a"] == copy["a"]).all()
    )
    cli("plan", folder, "--task", "retrieval", "--systems", "copy")
    unet = "--model", pipelines("unet"), "--steps", 1, "--searches-from", "red"
    assert "takes no reference pictures" in cli("generate", folder, "--system", "unet", *unet)


def test_a_withheld_image_is_a_failure_and_not_a_black_square(folder, pipelines, monkeypatch):
    from diffusers import StableDiffusionPipeline

    with monkeypatch.context() as patch:
        patch.setattr(
            StableDiffusionPipeline,
            "run_safety_checker",
            lambda _, image, *__: (image, [False, True, False]),
        )
        output = cli(
            "generate", folder, "--system", "s", "--model", pipelines("unet"), "--steps", 1
        )
    assert "Failed on s/b: the pipeline's safety checker" in output and drawn(
        folder, "s"
    ).keys() == {"a", "c"}
    assert "Generated 1 image;" in cli("generate", folder, "--system", "s")


def test_mistakes_get_a_message_and_change_nothing(folder, pipelines, tmp_path):
    cli(
        "generate",
        folder,
        "--system",
        "s",
        "--model",
        pipelines("unet"),
        "--steps",
        1,
        "--prompts",
        1,
    )
    cli("import", folder, paint(tmp_path / "theirs/a.png", "red").parent, "--system", "theirs")
    before, model = contents(folder), ("--model", pipelines("unet"))
    for words, flags in {
        "begun with steps 1, not 2": ("--system", "s", "--steps", 2),
        "begun with revision": ("--system", "s", "--model", pipelines("xl")),
        "imported results": ("--system", "theirs", *model),
        "needs --model": ("--system", "new"),
        "cannot be loaded as a diffusers pipeline": ("--system", "new", "--model", tmp_path),
        "cannot be loaded as a LoRA": ("--system", "new", *model, "--lora", tmp_path),
        "no device 'cuda:99'": ("--system", "new", *model, "--device", "cuda:99"),
        "no searches to take": ("--system", "new", *model, "--searches-from", "s"),
        "at steps": ("--system", "new", *model, "--steps", 0),
    }.items():
        assert words in refused("generate", folder, *flags)
    assert "already has images" in refused("reason", folder, "--system", "s", "--mode", "none")
    assert contents(folder) == before


WITHOUT_THE_EXTRA = """
import sys
import scipy.stats  # first, because its import fails on a None for torch in sys.modules
sys.modules.update(dict.fromkeys(["torch", "diffusers", "transformers", "accelerate", "peft", "trl"]))
from tests.support.helpers import cli, refused
study, out = sys.argv[1:]
reason = ["reason", study, "--system", "s", "--corpus", out]
for flags in (["generate", study, "--system", "s"], ["judge", study, "--judge", "j"], reason):
    assert 'pip install ".[models]"' in refused(*flags, "--model", "m")
cli("reason", study, "--system", "blind", "--mode", "blind", "--corpus", out)
cli("export", study, "trajectories", "--all", "--out", out + "/t.jsonl")
cli("export", study, "preferences", "--out", out + "/p.csv")
cli("report", study, "--out", out)
"""


@pytest.mark.slow
def test_without_the_extra_commands_say_how_to_get_it_and_the_rest_works(folder, tmp_path):
    cli("import", folder, paint(tmp_path / "theirs/a.png", "red").parent, "--system", "theirs")
    out = write(tmp_path / "out/notes.txt", "A flag waves.").parent
    run = subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_EXTRA, folder, out], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
