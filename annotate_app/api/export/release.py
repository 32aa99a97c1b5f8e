"""A folder to publish: the study under pseudonyms, with a data card that `datasets` reads."""

import io
import re
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
from jinja2 import Template
from ruamel.yaml import YAML

from annotate_app import protocol as protocols
from annotate_app.api.export.tables import copy_picture, ratings_table, write_table
from annotate_app.atomic import draft_of
from annotate_app.errors import AnnotateError, count
from annotate_app.study.folder import StudyFolder
from annotate_app.study.results import export_tables

# Named one by one, so that a column added to the long table is not published by accident.
_PUBLIC = [
    *("prompt_id", "system", "sample", "rater", "kind", "criterion", "version", "score", "state"),
    *("scale_low", "scale_high", "block", "partial", "same_as", "same_as_sample", "simulated"),
    *("excluded", "flag", "seconds", "reason"),
]
_CARD = Path(__file__).parent / "templates" / "data_card.md"


def _pseudonymised(scores: pd.DataFrame, raters: pd.DataFrame) -> pd.DataFrame:
    public, human = scores[_PUBLIC].copy(), scores["kind"] == "human"
    pseudonyms = dict(zip(raters["rater"], raters["pseudonym"], strict=True))
    public.loc[human, "rater"] = [pseudonyms[name] for name in scores.loc[human, "rater"]]
    public.loc[human, "reason"] = ""
    # An imported block may be named after its rater.
    blocks = dict.fromkeys(block for block in scores["block"] if block)
    numbers = {block: f"block {number}" for number, block in enumerate(blocks, 1)}
    public["block"] = pd.array([numbers.get(block, "") for block in scores["block"]], dtype="str")
    return public


def _plain(text: object) -> str:
    """Users' text, which Markdown must not take for markup."""
    return re.sub(r"([\\`*_\[\]<>|#&!~$])", r"\\\1", " ".join(str(text).split()))


def _card(study: StudyFolder, tables: dict[str, pd.DataFrame]) -> str:
    configs = [
        {"config_name": name, "data_files": [{"split": "train", "path": f"{name}.parquet"}]}
        | ({"default": True} if name == "ratings" else {})
        for name, table in tables.items()
        if len(table)  # `datasets` refuses an empty one
    ]
    about = {"pretty_name": study.title, "task_categories": ["text-to-image"], "configs": configs}
    yaml = YAML()
    yaml.width = 10_000
    yaml.dump(about, header := io.StringIO())
    scores, simulated = tables["ratings"], tables["raters"]["simulated"]
    body = Template(_CARD.read_text(encoding="utf-8"), finalize=_plain, trim_blocks=True).render(
        title=study.title,
        protocol=study.protocol,
        sizes={name: f"{len(table):,}" for name, table in tables.items()},
        systems=", ".join(dict.fromkeys([*tables["images"]["system"], *scores["system"]])),
        judges=", ".join(scores.loc[scores["kind"] == "judge", "rater"].unique()),
        people=count(int((~simulated).sum()), "human rater"),
        simulated=count(int(simulated.sum()), "simulated rater") if simulated.any() else "",
    )
    return f"---\n{header.getvalue()}---\n\n{body}\n"


def export_release(study: StudyFolder, folder: Path) -> int:
    """Write the folder, whole or not at all. Returns the number of lines of scores."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise AnnotateError(
            f"{folder} is not empty, and all of it would be published. Name a new folder."
        )
    with draft_of(folder.resolve()) as draft:
        draft.mkdir()
        with study.db.read() as session:
            scores = ratings_table(study, session)
            if scores.empty:
                raise AnnotateError("The study holds no scores to release. Rate or import some.")
            raters = export_tables.raters(session, scores)
            references = partial(copy_picture, study, draft / "references")
            prompts = export_tables.prompts(session, references, own_tags_only=True)
            images = export_tables.images(session, partial(copy_picture, study, draft / "images"))
        active = raters[raters["rater"].isin(scores.loc[scores["kind"] == "human", "rater"])]
        tables = {
            "ratings": _pseudonymised(scores, raters),
            "prompts": prompts,
            "images": images,
            "raters": active[["pseudonym", "simulated", "excluded", "images_rated"]].rename(
                columns={"pseudonym": "rater"}
            ),
        }
        for name, table in tables.items():
            write_table(table, draft / f"{name}.parquet")
        shutil.copyfile(
            protocols.locate(study.settings.protocol, study.folder), draft / "protocol.yaml"
        )
        (draft / "README.md").write_text(_card(study, tables), encoding="utf-8")
    return len(scores)
