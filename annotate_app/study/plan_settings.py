"""A plan's stored settings."""

from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.contrasts import Boundary, Pair
from annotate_app.db.models import Plan


class PlannedLook(BaseModel):
    prompts: int
    alpha: float


class Wave(BaseModel):
    """Systems that are rated together, in the same blocks."""

    systems: list[str]
    contrasts: list[Pair]
    looks: list[PlannedLook] = Field(default_factory=list)
    boundaries: list[Boundary] = Field(default_factory=list)
    exploratory: str = ""  # why verdicts are not confirmatory
    exploratory_from: int | None = None  # the number of the first look for which that holds
    late_contrasts: list[Pair] = Field(default_factory=list)  # named after rating began
    late_boundaries: list[Boundary] = Field(default_factory=list)
    newest_image: int = 0  # its id when prompts were last drawn

    @property
    def prompts(self) -> int:
        return self.looks[-1].prompts if self.looks else 0

    def mark_exploratory(self, why: str, from_look: int | None = None) -> None:
        """By default from the last look on. An earlier mark stands."""
        if not self.exploratory:
            self.exploratory, self.exploratory_from = why, from_look or len(self.looks)


class Design(BaseModel):
    seed: int
    raters: int
    split: Literal["audit", "train"]
    references: Literal["benchmark", "pooled"]
    margin: float
    epsilon: float
    rule: str
    waves: list[Wave]
    known_systems: list[str]  # any other was imported later, and an extension offers to add it


def current_plan(session: Session, task: str = "score") -> Plan | None:
    return session.scalar(select(Plan).where(Plan.task == task, Plan.status != "replaced"))


def design_of(plan: Plan) -> Design:
    return Design.model_validate(plan.settings)
