"""The phases in order, each registered as a system and drawn on the audit's prompts."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import select

from annotate_app.db.models import Image, Prompt
from annotate_app.errors import AnnotateError, count, listing, suggest
from annotate_app.formats.options import Progress, no_progress
from annotate_app.loop import run_records
from annotate_app.loop.jobs import require_models
from annotate_app.loop.judges.base import Scorer
from annotate_app.loop.training import sft_data
from annotate_app.loop.training.config import Config
from annotate_app.study.folder import StudyFolder
from annotate_app.study.systems import ensure_described

if TYPE_CHECKING:
    from annotate_app.loop.training.worker import Worker


def _check(study: StudyFolder, config: Config) -> tuple[Sequence[Prompt], Sequence[Prompt]]:
    """The train and audit prompts, which must have nothing in common."""
    every = run_records.prompts_of(study)
    train, audit = ([p for p in every if p.split == split] for split in ("train", "audit"))
    if not (train and audit):
        raise AnnotateError(
            f"cotrain never trains on audited prompts, and the study has {len(train):,} to train on "
            f"and {len(audit):,} to audit. Import prompts with a `split` column of train or audit."
        )
    audited = {sft_data.same_words(prompt.text) for prompt in audit}
    if shared := [prompt.key for prompt in train if sft_data.same_words(prompt.text) in audited]:
        raise AnnotateError(
            f"These train prompts have the words of an audited one: {listing(shared)}. "
            "Reword them, or put both in one split."
        )
    if (component := config.reward.component) and component not in study.protocol.components:
        raise AnnotateError(
            f"reward.component: the protocol has no {component!r}. "
            + suggest(component, study.protocol.components)
        )
    if config.warm_start:
        sft_data.read(Path(config.warm_start.trajectories), audit, sees=False)
    if config.reasoner and config.reasoner.corpus and not Path(config.reasoner.corpus).exists():
        raise AnnotateError(f"reasoner.corpus: {config.reasoner.corpus} does not exist.")
    return train, audit


def _record(study: StudyFolder, config: Config, train: Sequence[Prompt]) -> None:
    keys = [prompt.key for prompt in train]
    digest = hashlib.sha256(repr([(p.key, p.text) for p in train]).encode()).hexdigest()[:8]
    with study.db.read() as session:
        begun = any(
            run_records.find_system(session, f"{config.name}_{one}")
            for one in ("phase0", "phase0+search")
        )
    begun = bool(run_records.recorded(study, "cotrain", config.name)) and (
        begun or (study.folder / "training" / config.name / "reasoner0").exists()
    )
    facts = config.fixed() | {"train_split": f"{len(keys)} prompts ({digest})", "trained_on": keys}
    run_records.record(study, "cotrain", config.name, facts, has_results=begun)


def _copy_images(study: StudyFolder, source: str, target: str) -> None:
    with study.db.write() as session:
        old, new = (run_records.add_system(session, name) for name in (source, target))
        have = set(session.execute(select(Image.prompt_id, Image.sample).filter_by(system_id=new)))
        session.add_all(
            Image(
                system_id=new,
                prompt_id=one.prompt_id,
                sample=one.sample,
                file_sha256=one.file_sha256,
                details=one.details,
            )
            for one in session.scalars(select(Image).filter_by(system_id=old)).all()
            if (one.prompt_id, one.sample) not in have
        )
    run_records.record(
        study,
        "generate",
        target,
        run_records.recorded(study, "generate", source) or {},
        has_results=False,
    )


def _register(crew: "Worker", phase: int) -> list[str]:
    """The phase's systems: without search, then with it."""
    config = crew.config
    against = [crew.reward_judge or "people"] if phase else []
    if phase == 2 and config.reward.text_weight and not crew.reward_judge:
        against.append(config.judge.name)
    modes = {"": "none"} | ({"+search": config.reasoner.mode} if config.reasoner else {})
    names = [f"{config.name}_phase{phase}{ending}" for ending in modes]
    for name, mode in zip(names, modes.values(), strict=True):
        described = {
            "generator": config.name,
            "phase": phase,
            "search": mode,
            "trained_against": against,
        }
        ensure_described(crew.study, name, described)
    return names


def _run(crew: "Worker", audit: Sequence[Prompt]) -> None:
    from annotate_app.loop.training.generator_phase import teach

    config = crew.config
    if config.warm_start or config.recalibrate:
        from annotate_app.loop.training import reasoner_phase
    lora = config.reasoner.lora if config.reasoner else None
    if config.warm_start:
        lora = reasoner_phase.warm_start(crew, config.warm_start, lora)

    crew.say("Phase 0: the generator as it is.")
    first = _register(crew, 0)
    searches = first[1] if config.reasoner else None
    if searches:
        crew.reason(searches, [*audit, *crew.train], lora=lora)
    for name in first:
        crew.generate(name, audit)
    crew.judge(first, audit)

    crew.say("Phase 1: teaching the generator.")
    taught = str(teach(crew, searches))
    second = _register(crew, 1)
    for name, source in zip(second, (None, searches), strict=False):
        crew.generate(name, audit, lora=taught, searches_from=source)
    crew.judge(second, audit)

    if config.recalibrate:
        crew.say("Phase 2: recalibrating the reasoner.")
        lora = reasoner_phase.recalibrate(crew, config.recalibrate, lora, taught)
        third = _register(crew, 2)
        if crew.leads:  # without search, only the generator counts, and it has not changed
            _copy_images(crew.study, second[0], third[0])
        crew.reason(third[1], audit, lora=lora)
        crew.generate(third[1], audit, lora=taught)
        crew.judge(third, audit)


def cotrain(
    study: StudyFolder,
    config: Config,
    say: Callable[[str], None],
    progress: Progress = no_progress,
    *,
    dry_run: bool = False,
    scorer: Scorer | None = None,
) -> None:
    """`scorer` stands in for the config's judge."""
    train, audit = _check(study, config)
    if dry_run:
        teach = config.teach
        drawn = min(teach.prompts, len(train)) * teach.candidates
        drawn *= teach.rounds if config.reward.source == "judge" else 1
        drawn += (
            len(train) * config.recalibrate.rollouts * config.generator.samples
            if config.recalibrate
            else 0
        )
        say(
            f"Dry run: {count(len(train), 'prompt')} to train on, "
            f"with {count(drawn, 'image')}, and {len(audit):,} held out."
        )
        return
    require_models("cotrain")
    from annotate_app.loop.training.worker import NeedsRatings, Worker

    crew = Worker(study, config, say, progress, scorer)
    _record(study, config, train)
    crew.folder.mkdir(parents=True, exist_ok=True)
    try:
        _run(crew, audit)
    except NeedsRatings as pause:
        crew.say(str(pause))
        return
    crew.say(f"The weights are in {crew.folder}.")
    crew.say(f"Next: annotate-app plan {study.folder}{crew.replace_flag()}")
