"""Running a system's reasoner on the prompts that it has not done yet, or replaying another's."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotate_app.db.models import Image, Prompt, Trajectory
from annotate_app.errors import AnnotateError, count
from annotate_app.formats.options import Progress, no_progress
from annotate_app.loop import run_records
from annotate_app.loop.generator.inputs import reference_record
from annotate_app.loop.generator.run import seed_of
from annotate_app.loop.jobs import Failure, Outcome, require_models, work_through
from annotate_app.loop.llm.messages import LanguageModel, Message
from annotate_app.loop.reasoner import steps
from annotate_app.loop.reasoner.sources import Searcher, Source
from annotate_app.loop.settings import ReasonerSettings
from annotate_app.study.folder import StudyFolder
from annotate_app.study.importing.references import replace_references
from annotate_app.study.systems import ensure_described

_THUMBNAIL = 512  # pixels, of the results that a reasoner chooses between
_Work = Callable[[Prompt], steps.Trail]


def load(settings: ReasonerSettings) -> tuple[LanguageModel, str]:
    """The model and its revision."""
    sees = not settings.titles_only
    if settings.endpoint:
        from annotate_app.loop.llm.openai_chat import Chat

        return Chat(settings, settings.temperature, sees=sees, side=_THUMBNAIL), str(settings.model)
    require_models("A local reasoner")
    from annotate_app.loop.llm.local_chat import LocalChat, LocalModel

    local = LocalModel(str(settings.model), settings.device, settings.lora)
    return LocalChat(local, settings.temperature, settings.max_tokens, sees), local.revision


def _source(settings: ReasonerSettings) -> Source:
    from annotate_app.loop.reasoner.corpus import Corpus
    from annotate_app.loop.reasoner.web import Web

    return Corpus(Path(settings.corpus)) if settings.corpus else Web(settings)


class _Recital:
    """Says again what a model once said."""

    def __init__(self, messages: list[dict[str, Any]]) -> None:
        self.sees = any(isinstance(part, dict) for one in messages for part in one["parts"])
        self._replies = (one["parts"][0] for one in messages if one["role"] == "assistant")

    def reply(self, messages: Sequence[Message], seed: int = 0) -> str:
        if (said := next(self._replies, None)) is None:
            raise Failure("the replay asks what the first run did not")
        return str(said)


def _worker(
    settings: ReasonerSettings, searcher: Searcher, model_for: Callable[[Prompt], LanguageModel]
) -> _Work:
    def work(prompt: Prompt) -> steps.Trail:
        if settings.mode == "blind":
            return steps.blind(prompt.text, searcher, settings.results)
        seed = seed_of(settings.seed, prompt.key) >> 1
        reasoning = steps.Reasoning(prompt.text, model_for(prompt), searcher, seed)
        return reasoning.run(settings.hops, settings.results)

    return work


def _live(study: StudyFolder, settings: ReasonerSettings) -> tuple[_Work, dict[str, Any]]:
    source = _source(settings)
    searcher = Searcher(study, source.name, source, settings.allow_private)
    model, revision = load(settings) if settings.mode == "reasoned" else (_Recital([]), "")
    return _worker(settings, searcher, lambda _: model), {
        "source": source.name,
        "revision": revision,
    }


def _replayed(
    study: StudyFolder, settings: ReasonerSettings, system: str
) -> tuple[_Work, dict[str, Any]]:
    first = run_records.recorded(study, "reason", system) or {}
    with study.db.read() as session:
        query = select(Trajectory.prompt_id, Trajectory.messages)
        said = dict(
            session.execute(
                query.filter_by(system_id=run_records.find_system(session, system))
            ).all()
        )
    if not said:
        raise AnnotateError(f"--replay: {system!r} has no recorded run of reason.")
    searcher = Searcher(study, first["source"], None, settings.allow_private)
    work = _worker(settings, searcher, lambda prompt: _Recital(said.get(prompt.id, [])))
    return work, {"source": first["source"], "revision": first["revision"], "replay": system}


def _store(session: Session, system_id: int, prompt_id: int, trail: steps.Trail) -> None:
    if session.get(Trajectory, (system_id, prompt_id)):
        return  # another process was quicker
    messages = [
        {"role": role, "parts": [p if isinstance(p, str) else {"sha256": p.sha256} for p in parts]}
        for role, parts in trail.messages
    ]
    session.add(
        Trajectory(
            system_id=system_id,
            prompt_id=prompt_id,
            refined_prompt=trail.refined_prompt,
            searched=bool(trail.searches),
            messages=messages,
            searches=trail.searches,
        )
    )
    wanted = [
        (
            reference_record(
                hit.title,
                "" if hit.sha256 else hit.text,
                bool(hit.sha256),
                {"query": query, "url": hit.link},
            ),
            hit.sha256 or None,
        )
        for hit, query in trail.kept.items()
    ]
    replace_references(session, [], wanted, prompt_id, system_id)


def reason(
    study: StudyFolder,
    system: str,
    settings: ReasonerSettings,
    prompts: Sequence[Prompt],
    progress: Progress = no_progress,
    *,
    dry_run: bool = False,
    replay: str | None = None,
) -> Outcome:
    with study.db.read() as session:
        own = run_records.find_system(session, system) or 0
        done = set(session.scalars(select(Trajectory.prompt_id).filter_by(system_id=own)))
        drawn = session.scalar(select(exists().where(Image.system_id == own)))
    if drawn and not done:
        raise AnnotateError(
            f"{system!r} already has images, which were not made from these searches. "
            "Choose another name."
        )
    jobs = [prompt for prompt in prompts if prompt.id not in done]
    outcome = Outcome(len(jobs), len(prompts) - len(jobs))
    if dry_run:
        return outcome

    work: _Work = lambda prompt: steps.without_search(prompt.text)  # noqa: E731
    facts: dict[str, Any] = {}
    if jobs and settings.mode != "none":
        work, facts = _replayed(study, settings, replay) if replay else _live(study, settings)
    run = run_records.record(
        study, "reason", system, settings.model_dump() | facts, has_results=bool(done)
    )
    ensure_described(study, system, {"search": settings.mode})
    workers = 1 if settings.mode == "reasoned" and not settings.endpoint else settings.workers
    searched = 0
    for prompt, trail in work_through(jobs, work, workers, progress, f"Reasoning for {system}"):
        with study.db.write() as session:
            run_records.note_failure(
                session, run, prompt.id, "", str(trail) if isinstance(trail, Failure) else None
            )
            if isinstance(trail, Failure):
                outcome.failed[prompt.key] = str(trail)
            else:
                _store(session, run_records.add_system(session, system), prompt.id, trail)
                outcome.made, searched = outcome.made + 1, searched + bool(trail.searches)
    if outcome.made and settings.mode == "reasoned":
        outcome.notes.append(f"It searched for {searched:,} of {count(outcome.made, 'prompt')}.")
    return outcome
