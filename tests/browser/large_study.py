"""A study that is hard to lay out: a long prompt, large pictures, and several references."""

from annotate_app.study.folder import StudyFolder
from tests.support.helpers import add_retrievals, cli, paint, write

PROMPT = (
    "A wide photograph of the old harbour lighthouse at dusk with its three red bands and its "
    "green copper roof. Two fishing boats lie in front of it and fly the flag of the town. The "
    "keeper stands on the gallery and the sign by the door can be read."
)
PASSAGE = (
    "The lighthouse was built in 1874 and has had three red bands since it was repainted. " * 4
)
CHECKLIST = (
    "Does the lighthouse have exactly three red bands on a white tower below a green copper roof?",
    "Do both fishing boats fly the flag of the town?",
    "Can the sign by the door be read?",
)


def large_study(folder, task, image_size=(1024, 1024)):
    """Import one prompt into the empty study in `folder`, plan `task`, and return it opened."""
    source = folder.parent / "in"
    paint(source / "refs/wide.png", "firebrick", (2400, 1800))
    paint(source / "refs/tall.png", "seagreen", (600, 900))
    paint(source / "before/p.png", "steelblue", image_size)
    paint(source / "after/p.png", "goldenrod", image_size)
    line = f"p,{PROMPT},{'|'.join(CHECKLIST)},refs/wide.png|refs/tall.png|{PASSAGE}"
    write(source / "p.csv", f"id,prompt,checklist,references\n{line}")
    cli("import", folder, source)
    if task == "retrieval":
        with StudyFolder(folder) as study:
            add_retrievals(study)
    cli("plan", folder, "--task", task, "--references", "benchmark")
    return StudyFolder(folder)
