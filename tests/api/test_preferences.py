from PIL import Image

from tests.support.helpers import SYSTEMS, Rater, cli, colour_of, read_csv, refused

BASE, TUNED = SYSTEMS


def pairs(folder, *flags):
    output = cli(
        "export", folder, "preferences", "--out", out := folder.parent / "pairs.csv", *flags
    )
    for row in (rows := read_csv(out)):
        for side in ("chosen", "rejected"):
            colour = colour_of(int(row["prompt_id"][1:]), SYSTEMS.index(row[f"{side}_system"]))
            assert Image.open(row[side]).getpixel((0, 0)) == colour
    return {(row["prompt_id"], row["chosen_system"], row["source"]) for row in rows}, output


def test_people_choose_by_default_and_ties_are_left_out(database, study):
    assert pairs(study.folder)[0] == set()
    cli("plan", study.folder)
    given = {"p0": (3, 1), "p1": (1, 2), "p2": (2, 2), "p3": (0, 3)}
    Rater(study, "ann").work(score=lambda prompt, system: given[prompt][SYSTEMS.index(system)])
    Rater(study, "bob").work(score=lambda prompt, system: 3 * (prompt == "p3" and system == BASE))
    found, output = pairs(study.folder)
    assert (
        found == {("p0", BASE, "scores"), ("p1", TUNED, "scores")} and "2 audited prompts" in output
    )
    cli("exclude", study.folder, "bob", "--reason", "Gave zeros")
    assert ("p3", TUNED, "scores") in pairs(study.folder)[0]
    assert pairs(study.folder, "--judge", "vlm")[0] == {
        (f"p{p}", TUNED, "scores") for p in range(4)
    }
    assert "Did you mean 'vlm'" in refused(
        "export", study.folder, "preferences", "--judge", "vml", "--out", "x.csv"
    )


def test_side_by_side_choices_count_whichever_side_they_were_on(study):
    cli("plan", study.folder, "--raters", 1)
    Rater(study, "ann").work(
        score=lambda prompt, system: 1 + (system == BASE and prompt in ("p0", "p1"))
    )
    cli("plan", study.folder, "--task", "compare")
    for name in ("ann", "bob"):
        rater = Rater(study, name)
        while block := rater.claim():
            prompt, left = rater.sees(block["items"][0])
            winner = {"p0": BASE, "p1": TUNED, "p2": TUNED, "p3": BASE if name == "ann" else TUNED}[
                prompt
            ]
            rater.submit(block, block["items"][0], int(left == winner))
    # On p1 the choice contradicts the scores, and on p3 the raters split.
    assert pairs(study.folder)[0] == {("p0", BASE, "side by side"), ("p2", TUNED, "side by side")}
