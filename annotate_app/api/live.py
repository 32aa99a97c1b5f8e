"""A running study's findings, as the dashboard may show them."""

import threading
from dataclasses import dataclass, replace

from annotate_app.evidence import Evidence, Look
from annotate_app.report.findings import Json, find
from annotate_app.study.folder import Study
from annotate_app.study.gathering import gather
from annotate_app.study.status import fingerprint

DISAGREEMENTS = 60  # per judge


@dataclass(frozen=True)
class Snapshot:
    findings: Json
    evidence: Evidence


def _sealed(look: Look) -> Look:
    """Watching a gain grow invites stopping on a lucky day, so it stays hidden until a look."""
    return look if look.number else replace(look, blocks=frozenset())


class LiveFindings:
    """Computed again only after the study has changed."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._lock = threading.Lock()
        self._seen: object = None
        self._snapshot: Snapshot | None = None

    def get(self) -> Snapshot:
        with self._lock:
            self._study.reload_settings()
            state = fingerprint(self._study)
            if self._snapshot is None or state != self._seen:
                evidence = gather(self._study)
                evidence = replace(
                    evidence,
                    contrasts={pair: _sealed(look) for pair, look in evidence.contrasts.items()},
                    boundaries={one: _sealed(look) for one, look in evidence.boundaries.items()},
                )
                self._snapshot = Snapshot(find(evidence, DISAGREEMENTS), evidence)
                self._seen = state
            return self._snapshot
