"""A study of numbered prompts with two rows scored from 0 to 4, built step by step."""

from annotate_app.study.folder import StudyFolder
from tests.support.helpers import Rater, cli, paint, write

SYSTEMS = ("base", "tuned")
ROWS = ("content", "style")
PROTOCOL = """scale: {low: 0, high: 4}
components:
  content: {question: Is it right, weight: 1}
  style: {question: Is it pretty}
"""


def start(root, prompts):
    """Start the study in `root`, import its prompts, and return its folder."""
    folder = root / "study"
    cli("init", folder, "--protocol", write(root / "rows.yaml", PROTOCOL))
    lines = "".join(f"{number},Request {number}\n" for number in range(prompts))
    cli("import", folder, write(root / "prompts.csv", "prompt_id,prompt\n" + lines))
    return folder


def by_row(score):
    """Return a score, or a pair of scores, as one for each row."""
    return score if isinstance(score, tuple) else (score, score)


def bring_images(folder, prompts, systems=SYSTEMS, sample="0"):
    """Import an image for each prompt and system."""
    lines = ["prompt_id,system,sample,image"]
    for system in systems:
        name = f"{system}-{sample}.png"
        paint(folder.parent / name, (sum(name.encode()) % 256, len(name), 0), (8, 8))
        lines += [f"{prompt},{system},{sample},{name}" for prompt in prompts]
    cli("import", folder, write(folder.parent / "images.csv", "\n".join(lines)))


def bring_scores(folder, prompts, score, systems=SYSTEMS, sample="0", by="judge,vlm", flags=()):
    """Import `score(prompt, system)` for each image. `by` is the scorer's kind and name."""
    lines = ["prompt_id,system,sample,kind,rater,criterion,score"]
    for prompt in prompts:
        for system in systems:
            for row, value in zip(ROWS, by_row(score(prompt, system)), strict=True):
                lines.append(f"{prompt},{system},{sample},{by},{row},{value}")
    table = write(folder.parent / "scores.csv", "\n".join(lines))
    return cli("import", folder, table, "--judge-scale", 0, 4, *flags)


def rate(folder, score, names=("ann", "bob"), blocks=None):
    """Have each rater answer `score(prompt, system)` on the plan's next blocks."""
    with StudyFolder(folder) as study:
        for name in names:
            rater = Rater(study, name)
            done = 0
            while done != blocks and (block := rater.claim()):
                for item in block["items"]:
                    prompt, system = rater.sees(item)
                    values = by_row(score(int(prompt), system))
                    ids = [row["id"] for row in block["rows"]]
                    rater.submit(block, item, answers=dict(zip(ids, values, strict=True)))
                done += 1
