"""Models of the raters, and of the disputes that the owner settled."""

from typing import Literal

from annotate_app.evidence import Qualification
from annotate_app.report.models.base import Estimate, Model

Alarm = Literal["out_of_step", "straight_lining", "fast", "gold", "repeat"]


class QualityCheck(Model):
    """How close a rater came to the owner's answers, or to their own first answers."""

    share: float
    """The share of rows that were close enough, from 0 to 1."""
    rows: int
    """The number of rows checked."""


class Rater(Model):
    """One rater's habits."""

    name: str
    """The rater's pseudonym."""
    simulated: bool
    """Whether the rater is simulated."""
    exclusion: str | None
    """The owner's reason for excluding the rater. Null if they are not excluded."""
    images: int
    """The number of images that they scored."""
    mean: float | None
    """Their mean overall score on 0-100."""
    leniency: Estimate | None
    """Their score minus the other raters' on the same images."""
    with_others: float | None
    """The correlation of their scores with the mean of the other raters'."""
    seconds: float | None
    """Their median time for an image."""
    straight_lining: float | None
    """The share of images to which they gave one score on every row."""
    checks: dict[str, QualityCheck]
    """Their result on each kind of check that they met: qualification, gold or repeat."""
    qualification: Qualification | None
    """How their qualification round ended. `admitted` is a failure that the owner overruled.
    Null if the study never had such a round."""
    alarms: list[Alarm]
    """The habits that the owner should look at. An alarm excludes nobody."""


class Adjudication(Model):
    """How many disputes the owner settled. The rulings enter no score."""

    rows: int
    """The number of disputed rows settled."""
    flags: int
    """The number of flagged images settled."""
