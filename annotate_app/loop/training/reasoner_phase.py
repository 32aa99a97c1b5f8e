"""Training the reasoner: phase 0's warm start, and phase 2's rejection sampling."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from accelerate.utils import gather_object
from sqlalchemy import select, update

from annotate_app.api.export import trajectories
from annotate_app.db.models import Reference, Trajectory
from annotate_app.errors import AnnotateError, count
from annotate_app.loop import run_records
from annotate_app.loop.jobs import Failure, work_through
from annotate_app.loop.judges.base import JudgeInput, reference_parts, sheets
from annotate_app.loop.judges.run import workers_for
from annotate_app.loop.llm.local_chat import LocalModel
from annotate_app.loop.llm.messages import Message
from annotate_app.loop.training import rewards, sft_data
from annotate_app.loop.training.config import FineTune, Recalibrate, WarmStart
from annotate_app.loop.training.sft import fine_tune
from annotate_app.loop.training.worker import Worker
from annotate_app.records import Origin

_Rollout = tuple[str, str, str]  # prompt, system, rewrite


def _train(
    crew: Worker,
    lora: str | None,
    read: Callable[[bool], Sequence[Sequence[Message]]],
    settings: FineTune,
    folder: Path,
) -> None:
    reasoner = crew.placed(crew.config.reasoner)
    crew.unload()
    local = LocalModel(reasoner.model, reasoner.device, lora)
    conversations = read(local.has_sight and not reasoner.titles_only)
    loss = fine_tune(local, conversations, settings, crew.config.seed, folder)
    crew.say(
        f"Fine-tuned the reasoner on {count(len(conversations), 'conversation')}: loss {loss:.3f}."
    )


def warm_start(crew: Worker, settings: WarmStart, lora: str | None) -> str:
    crew.meet()
    if not (folder := crew.folder / "reasoner0").exists():
        audited = run_records.prompts_of(crew.study, "audit")
        _train(
            crew,
            lora,
            lambda sees: sft_data.read(Path(settings.trajectories), audited, sees),
            settings,
            folder,
        )
    return str(folder)


def _text_scores(crew: Worker, rollouts: pd.DataFrame) -> list[float | None]:
    """The judge's score of each rollout's rewrite and references. None where it gave none."""
    study, scorer, scale = crew.study, crew.scorer(), crew.study.protocol.scale
    with study.db.read() as session:
        shown = {
            one.prompt.key: one for one in sheets(study, session, crew.train, "benchmark").values()
        }

    def score(rollout: _Rollout) -> float | None:
        key, system, rewrite = rollout
        sheet = shown[key]
        with study.db.read() as session:
            own = {
                "prompt_id": sheet.prompt.id,
                "system_id": run_records.find_system(session, system),
            }
            found = session.scalars(select(Reference).filter_by(**own).order_by(Reference.position))
            work = [rewrite, *reference_parts(study, session, found.all())]
        answers = scorer.score(JudgeInput(sheet.prompt, [rewards.GATHERED], sheet.references), work)
        value = answers[rewards.GATHERED.id].value
        return None if value is None else 100 * (value - scale.low) / (scale.high - scale.low)

    jobs = list(
        zip(rollouts["prompt_id"], rollouts["system"], rollouts["refined_prompt"], strict=True)
    )
    done = work_through(
        crew.share(jobs), score, workers_for(crew.config.judge), crew.progress, "Judging searches"
    )
    scores = dict(gather_object([(job, one) for job, one in done if not isinstance(one, Failure)]))
    if len(scores) < len(jobs):
        crew.say(
            f"Left out: {count(len(jobs) - len(scores), 'rollout')} whose searches the judge failed to score."
        )
    return [scores.get(job) for job in jobs]


def _decide(crew: Worker, names: Sequence[str], rollouts: pd.DataFrame) -> pd.DataFrame:
    study, reward = crew.study, crew.config.reward
    if crew.reward_judge:
        crew.judge(names, crew.train)
    rollouts = rollouts.merge(trajectories.mean_scores(study, crew.reward_judge, reward.component))
    if rollouts.empty and not crew.reward_judge:
        raise crew.needs_ratings(names)
    if reward.text_weight:
        rollouts["text_score"] = pd.Series(_text_scores(crew, rollouts), dtype=float)
    decided, ids = rewards.decide(rollouts, reward, names[0]), {p.key: p.id for p in crew.train}
    crew.meet()
    if crew.leads:
        with study.db.write() as session:
            for row in decided.to_dict("records"):
                own = {
                    "prompt_id": ids[row["prompt_id"]],
                    "system_id": run_records.find_system(session, row["system"]),
                }
                session.execute(
                    update(Trajectory)
                    .filter_by(**own)
                    .values(reward=row["reward"], accepted=row["accepted"])
                )
    return decided


def recalibrate(crew: Worker, settings: Recalibrate, lora: str | None, taught: str) -> str:
    """Roll out on the taught generator at one seed, and learn from what beat its group."""
    crew.meet()
    if (folder := crew.folder / "reasoner2").exists():
        return str(folder)
    names = [f"{crew.config.name}_rollout{k}" for k in range(settings.rollouts)]

    def stored() -> pd.DataFrame:
        rows = trajectories.stored(crew.study)
        crew.meet()
        return rows[rows["system"].isin(names)]

    # Once decided, the set stays as it is, so that fine-tuning resumes on the same data.
    if not (decided := stored().dropna(subset="reward"))["accepted"].any():
        for k, name in enumerate(names):
            sampled = {"temperature": settings.temperature, "seed": crew.config.seed + k}
            crew.reason(name, crew.train, lora=lora, **(sampled if k else {"mode": "none"}))
        for name in names:
            crew.generate(name, crew.train, lora=taught)
        decided = _decide(crew, names, stored())
    if (accepted := decided[decided["accepted"].astype(bool)]).empty:
        raise AnnotateError(
            "No rollout beat the others of its prompt, so the reasoner has nothing to learn. "
            "Phase 1 is ready to audit; for phase 2, use a finer reward under a new name."
        )
    unsearched = int((~accepted["searched"]).sum())
    crew.say(
        f"Accepted {len(accepted):,} of {count(len(decided), 'rollout')}, {unsearched:,} without search."
    )
    lines = trajectories.conversations(crew.study, accepted).to_dict("records")
    origin = Origin(str(crew.study.folder))
    _train(
        crew,
        lora,
        lambda sees: [sft_data.conversation(line, origin, sees) for line in lines],
        settings,
        folder,
    )
    return str(folder)
