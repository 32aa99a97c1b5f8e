"""A synthetic corpus of any size, whose images are a few pixels each."""

from pathlib import Path

from PIL import Image

from benchmarks.common import app


def write_source(folder: Path, prompts: int, systems: int, distinct: bool = False) -> Path:
    """Unless `distinct`, all of a system's prompts share one file."""
    (folder / "files").mkdir(parents=True)
    Image.new("RGB", (8, 8)).save(folder / "files/reference.png")
    images = ["prompt_id,system,image"]
    for prompt in range(prompts):
        for system in range(systems):
            name = f"files/{system}-{prompt * distinct}.png"
            if distinct or not prompt:
                Image.new("RGB", (8, 8), (system, prompt % 256, prompt // 256)).save(folder / name)
            images.append(f"p{prompt},s{system},{name}")
    (folder / "images.csv").write_text("\n".join(images))
    rows = (f"p{p},Prompt {p},a|b|c|d,files/reference.png|A note" for p in range(prompts))
    (folder / "prompts.csv").write_text("\n".join(["id,prompt,checklist,references", *rows]))
    return folder


def write_corpus(root: Path, prompts: int, systems: int) -> Path:
    app("init", root / "study")
    app("import", root / "study", write_source(root / "source", prompts, systems))
    return root / "study"
