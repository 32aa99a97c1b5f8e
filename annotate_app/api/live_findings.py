"""A running study's findings, as the dashboard may show them."""

import threading
from dataclasses import dataclass, replace

from annotate_app.evidence import Evidence, Look
from annotate_app.report.findings import Json, find
from annotate_app.stats.looks import MIN_PROMPTS
from annotate_app.study.folder import StudyFolder
from annotate_app.study.results.evidence import gather
from annotate_app.study.results.status import fingerprint

DISAGREEMENTS = 60  # per judge


@dataclass(frozen=True)
class Snapshot:
    findings: Json
    evidence: Evidence


def is_early(look: Look) -> bool:
    """Before the first look that is large enough for a verdict, with more still to come."""
    too_small = (look.prompts or MIN_PROMPTS) < MIN_PROMPTS and look.number < look.planned
    return not look.number or too_small


def _sealed(look: Look) -> Look:
    """Watching a gain grow invites stopping on a lucky day, so it stays hidden until a look."""
    return replace(look, blocks=frozenset(), number=0) if is_early(look) else look


def _seal(evidence: Evidence) -> Evidence:
    return replace(
        evidence,
        contrasts={pair: _sealed(look) for pair, look in evidence.contrasts.items()},
        boundaries={one: _sealed(look) for one, look in evidence.boundaries.items()},
        with_excluded=evidence.with_excluded and _seal(evidence.with_excluded),
    )


class LiveFindings:
    """Computed again only after the study has changed."""

    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self._lock = threading.Lock()
        self._seen: object = None
        self._snapshot: Snapshot | None = None

    def get(self) -> Snapshot:
        with self._lock:
            self._study.reload_settings()
            state = fingerprint(self._study)
            if self._snapshot is None or state != self._seen:
                evidence = _seal(gather(self._study))
                self._snapshot = Snapshot(find(evidence, DISAGREEMENTS), evidence)
                self._seen = state
            return self._snapshot
