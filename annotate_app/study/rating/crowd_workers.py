"""Who a crowd worker is, as the parameters of the link that their platform opened say."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

PROLIFIC_PARAMETER = "PROLIFIC_PID"
_USUAL_PARAMETERS = (PROLIFIC_PARAMETER, "workerId")
_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class Worker:
    """A worker's id, the query parameter that held it, and the ids of their submission."""

    id: str
    parameter: str
    study_id: str = ""
    session_id: str = ""

    @property
    def is_from_prolific(self) -> bool:
        """Say whether the worker came with a Prolific ID."""
        return self.parameter == PROLIFIC_PARAMETER

    @property
    def site(self) -> str:
        """Return the words for the worker's platform, to follow "on" in a sentence."""
        return "Prolific" if self.is_from_prolific else "the site that sent you here"

    @property
    def key(self) -> str:
        """Return the value for `Rater.worker`. Equal ids on two platforms are two people."""
        return self.id if self.is_from_prolific else f"{self.parameter}:{self.id}"

    @property
    def rater_name(self) -> str:
        """Return the name that the worker gets as a rater, if it is not taken."""
        return f"prolific-{self.id}" if self.is_from_prolific else f"worker-{self.id}"


def from_key(key: str) -> Worker:
    """Return the worker who is stored as `key` in `Rater.worker`."""
    parameter, _, worker_id = key.rpartition(":")
    return Worker(worker_id, parameter or PROLIFIC_PARAMETER)


def _id_in(query: Mapping[str, str], parameter: str) -> str:
    """Return a parameter's value if it is an id. A placeholder that was not filled in is none."""
    value = query.get(parameter, "").strip()
    return value if _ID.fullmatch(value) else ""


def from_query(query: Mapping[str, str], named_parameter: str) -> Worker | None:
    """Return the worker whom a link's query names, or None if it names nobody.

    If the owner named a parameter, only that one is read.
    """
    parameters = (named_parameter,) if named_parameter else _USUAL_PARAMETERS
    for parameter in parameters:
        if worker_id := _id_in(query, parameter):
            study_id = _id_in(query, "STUDY_ID")
            return Worker(worker_id, parameter, study_id, _id_in(query, "SESSION_ID"))
    return None
