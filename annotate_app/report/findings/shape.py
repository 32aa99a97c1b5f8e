"""The shapes that findings share."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from annotate_app.errors import listing
from annotate_app.stats.estimate import Estimate, Mean

Json = dict[str, Any]


def estimate(result: Estimate | Mean | None, alpha: float = 0.05) -> Json | None:
    if isinstance(result, Mean):
        result = result.interval(alpha)
    return None if result is None else asdict(result)


def estimates(results: dict[str, Estimate | None]) -> Json:
    return {name: estimate(result) for name, result in results.items()}


class Warnings:
    """Each message once, with everything that it concerns."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, message: str, subject: object = None) -> None:
        self._subjects[message] |= {} if subject is None else {str(subject): None}

    def to_list(self) -> list[str]:
        return [
            f"{message} This concerns: {listing(subjects, 6)}." if subjects else message
            for message, subjects in self._subjects.items()
        ]
