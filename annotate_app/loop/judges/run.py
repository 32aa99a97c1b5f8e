"""Having a judge score the images that it has not scored yet."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from annotate_app.contrasts import check_systems
from annotate_app.db.models import File, Image, Judge, JudgeFailure, JudgeScore, Prompt, System
from annotate_app.errors import count
from annotate_app.formats.options import Progress, no_progress
from annotate_app.loop import run_records
from annotate_app.loop.jobs import Failure, Outcome, require_models, work_through
from annotate_app.loop.judges.base import Answer, Scorer, default_references, sheets
from annotate_app.loop.pictures import Picture
from annotate_app.loop.settings import JudgeSettings
from annotate_app.protocol import Protocol
from annotate_app.records import ImageKey
from annotate_app.study.folder import StudyFolder


@dataclass
class _Job:
    """Identical images of one prompt, which get one call and the same scores."""

    prompt_id: int
    picture: Picture
    images: dict[int, ImageKey] = field(default_factory=dict)


def load_judge(settings: JudgeSettings, protocol: Protocol) -> Scorer:
    if settings.kind == "chat":
        from annotate_app.loop.judges.chat import ChatJudge

        return ChatJudge(settings, protocol)
    require_models(f"A {settings.kind} judge")
    from annotate_app.loop.judges.detector import Detector
    from annotate_app.loop.judges.local import LocalJudge

    return (Detector if settings.kind == "detector" else LocalJudge)(settings, protocol)


def workers_for(settings: JudgeSettings) -> int:
    return settings.workers if settings.kind == "chat" else 1


def _jobs(
    study: StudyFolder,
    session: Session,
    name: str,
    prompts: Sequence[Prompt],
    systems: Sequence[str],
) -> tuple[list[_Job], int]:
    """What is missing, and the number of images that are done."""
    check_systems(systems, session.scalars(select(System.name)).all(), "--systems")
    judged = set(
        session.scalars(
            select(JudgeScore.image_id).join(Judge).where(Judge.name == name).distinct()
        )
    )
    query = select(Image.id, Image.prompt_id, System.name, Image.sample, File)
    query = query.select_from(Image).join(System).join(File).order_by(Image.prompt_id, Image.id)
    keys, present = {prompt.id: prompt.key for prompt in prompts}, 0
    jobs: dict[int, dict[str, _Job]] = defaultdict(dict)
    for id_, prompt_id, system, sample, file in session.execute(
        query.where(System.name.in_(systems)) if systems else query
    ):
        if prompt_id in keys and id_ in judged:
            present += 1
        elif prompt_id in keys:
            job = jobs[prompt_id].setdefault(file.pixels, _Job(prompt_id, Picture.of(study, file)))
            job.images[id_] = ImageKey(keys[prompt_id], system, sample)
    return [job for own in jobs.values() for job in own.values()], present


def _judge_id(study: StudyFolder, name: str) -> int:
    with study.db.write() as session:
        session.add(found := session.scalar(select(Judge).filter_by(name=name)) or Judge(name=name))
        found.low, found.high = study.protocol.scale.low, study.protocol.scale.high
        session.flush()
        return found.id


def _store(session: Session, judge_id: int, job: _Job, result: dict[int, Answer] | Failure) -> None:
    for image_id in job.images:
        ids = {"judge_id": judge_id, "image_id": image_id}
        if session.scalar(select(JudgeScore.image_id).filter_by(**ids).limit(1)):
            continue  # another process was quicker
        session.execute(delete(JudgeFailure).filter_by(**ids))
        if isinstance(result, Failure):
            session.add(JudgeFailure(**ids, reason=str(result)))
        else:
            rows = [{**ids, "criterion_id": id_, **one._asdict()} for id_, one in result.items()]
            session.connection().execute(insert(JudgeScore), rows)


def judge(
    study: StudyFolder,
    name: str,
    settings: JudgeSettings,
    prompts: Sequence[Prompt],
    systems: Sequence[str] = (),
    progress: Progress = no_progress,
    *,
    dry_run: bool = False,
    loader: Callable[[JudgeSettings, Protocol], Scorer] = load_judge,
) -> Outcome:
    with study.db.read() as session:
        references = settings.references or default_references(session)
        shown = sheets(study, session, prompts, references)
        every, present = _jobs(study, session, name, prompts, systems)
        begun = bool(
            session.scalar(
                select(exists().where(JudgeScore.judge_id == Judge.id, Judge.name == name))
            )
        )
    jobs = [job for job in every if shown[job.prompt_id].questions]
    outcome = Outcome(sum(len(job.images) for job in jobs), present, calls=len(jobs))
    if unasked := len({job.prompt_id for job in every} - {job.prompt_id for job in jobs}):
        outcome.notes.append(f"The protocol has no row for {count(unasked, 'prompt')}.")
    if dry_run:
        return outcome

    scorer = loader(settings, study.protocol) if jobs else None
    facts = settings.model_dump() | {"references": references}
    facts |= {"revision": scorer.revision} if scorer else {}
    run_records.record(study, "judge", name, facts, has_results=begun)
    if scorer is None:
        return outcome
    judge_id = _judge_id(study, name)
    for job, result in work_through(
        jobs,
        lambda job: scorer.score(shown[job.prompt_id], [job.picture]),
        workers_for(settings),
        progress,
        f"Judging with {name}",
    ):
        with study.db.write() as session:
            _store(session, judge_id, job, result)
        if isinstance(result, Failure):
            outcome.failed |= dict.fromkeys(map(str, job.images.values()), str(result))
        else:
            outcome.made += len(job.images)
    return outcome
