"""Generating a system's missing images."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import select

from annotate_app.db.models import File, Image, Prompt
from annotate_app.errors import AnnotateError, count, listing
from annotate_app.formats.options import Progress, no_progress
from annotate_app.loop import run_records
from annotate_app.loop.generator.inputs import (
    GeneratorInput,
    briefs,
    copy_references,
    require_searches,
)
from annotate_app.loop.jobs import Failure, Outcome, require_models, work_through
from annotate_app.loop.pictures import Picture, add_file, as_png, write_file
from annotate_app.loop.settings import GeneratorSettings
from annotate_app.records import ImageKey
from annotate_app.stats.looks import lottery
from annotate_app.study.folder import StudyFolder
from annotate_app.study.systems import ensure_described

if TYPE_CHECKING:
    from annotate_app.loop.generator.pipeline import Generator


class _Job(NamedTuple):
    prompt: Prompt
    sample: str
    brief: GeneratorInput


def seed_of(seed: int, *names: str) -> int:
    """No system's name goes in, so systems draw a prompt from the same noise."""
    return int.from_bytes(lottery(seed, *names)[:4]) >> 1


def load_generator(settings: GeneratorSettings) -> "Generator":
    require_models("Generating")
    from annotate_app.loop.generator.pipeline import Generator

    return Generator(settings)


def _batches(jobs: Sequence[_Job], generator: "Generator") -> Iterator[list[_Job]]:
    """A pipeline gives one list of references to its whole batch."""
    alike: dict[tuple[Picture, ...], list[_Job]] = defaultdict(list)
    for job in jobs:
        alike[job.brief.pictures if generator.takes_pictures else ()].append(job)
    size = generator.settings.batch
    return (own[at : at + size] for own in alike.values() for at in range(0, len(own), size))


def _draw(
    study: StudyFolder, generator: "Generator", seed: int, batch: list[_Job]
) -> list[File | Failure]:
    shown = [one.load() for one in batch[0].brief.pictures if generator.takes_pictures]
    seeds = [seed_of(seed, job.prompt.key, job.sample) for job in batch]
    made = generator.draw([job.brief.text for job in batch], seeds, shown)
    return [one if isinstance(one, Failure) else write_file(study, as_png(one)) for one in made]


def _notes(generator: "Generator", jobs: Sequence[_Job], cut: set[str]) -> Iterator[str]:
    if keys := list({job.prompt.key: 0 for job in jobs if job.brief.text in cut}):
        yield f"The text encoder cuts {count(len(keys), 'prompt')} short: {listing(keys)}."
    if not generator.takes_pictures and any(job.brief.pictures for job in jobs):
        yield "This pipeline takes no reference pictures, so it got the rewritten prompts alone."


def generate(
    study: StudyFolder,
    system: str,
    settings: GeneratorSettings,
    prompts: Sequence[Prompt],
    progress: Progress = no_progress,
    *,
    dry_run: bool = False,
    loader: Callable[[GeneratorSettings], "Generator"] = load_generator,
    samples: Sequence[str] = (),
) -> Outcome:
    """The first sample has no name, so that asking for more later keeps it."""
    if source := settings.searches_from:
        require_searches(study, source)
        if run_records.recorded(study, "reason", system):
            raise AnnotateError(f"{system!r} has searches of its own. Drop --searches-from.")
    given = briefs(study, source or system, prompts)
    with study.db.read() as session:
        query = select(Image.prompt_id, Image.sample)
        have = set(
            session.execute(
                query.filter_by(system_id=run_records.find_system(session, system) or 0)
            )
        )
    samples = samples or ["", *map(str, range(1, settings.samples))]
    missing = [(p, sample) for p in prompts for sample in samples if (p.id, sample) not in have]
    jobs = [_Job(p, sample, given[p.id]) for p, sample in missing if p.id in given]
    outcome = Outcome(wanted=len(jobs), present=len(prompts) * len(samples) - len(missing))
    if unready := list({p.key: 0 for p, _ in missing if p.id not in given}):
        outcome.notes.append(
            f"Left out until reason succeeds on them: {count(len(unready), 'prompt')} ({listing(unready)})."
        )
    if dry_run:
        return outcome

    generator = loader(settings) if jobs else None
    facts = settings.model_dump() | ({"revision": generator.revision} if generator else {})
    run = run_records.record(study, "generate", system, facts, has_results=bool(have))
    if generator is None:
        return outcome
    if source and (described := study.settings.systems.get(source)):
        ensure_described(study, system, {"search": described.search})
    cut = {text for text in {job.brief.text for job in jobs} if generator.truncates(text)}
    outcome.notes += _notes(generator, jobs, cut)
    for batch, made in work_through(
        list(_batches(jobs, generator)),
        lambda batch: _draw(study, generator, settings.seed, batch),
        1,
        progress,
        f"Generating {system}",
    ):
        results = [made] * len(batch) if isinstance(made, Failure) else made
        with study.db.write() as session:
            for job, file in zip(batch, results, strict=True):
                why = str(file) if isinstance(file, Failure) else None
                run_records.note_failure(session, run, job.prompt.id, job.sample, why)
                if isinstance(file, Failure):
                    outcome.failed[str(ImageKey(job.prompt.key, system, job.sample))] = str(file)
                    continue
                details: dict[str, Any] = {
                    "seed": seed_of(settings.seed, job.prompt.key, job.sample),
                    "truncated": job.brief.text in cut,
                }
                if job.brief.searched is not None:
                    details |= {"refined_prompt": job.brief.text, "searched": job.brief.searched}
                ids = {
                    "prompt_id": job.prompt.id,
                    "system_id": run_records.add_system(session, system),
                }
                sha256 = add_file(session, file)
                session.add(Image(**ids, sample=job.sample, file_sha256=sha256, details=details))
                if source:
                    lender = run_records.add_system(session, source)
                    copy_references(session, job.prompt.id, lender, ids["system_id"])
                outcome.made += 1
    return outcome
