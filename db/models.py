"""Every table. Importing this module fills `Base.metadata`."""

from annotate_app.db.base import Base, utcnow
from annotate_app.db.benchmark import (
    Criterion,
    File,
    Image,
    Judge,
    JudgeFailure,
    JudgeScore,
    Prompt,
    ProtocolVersion,
    Reference,
    StudyIdentity,
    System,
)
from annotate_app.db.decisions import Adjudication, Crowd, GoldAnswer
from annotate_app.db.rating import (
    Answer,
    Block,
    Event,
    Invite,
    Item,
    Judgment,
    Place,
    Plan,
    Rater,
    Slot,
)
from annotate_app.db.runs import Recording, Run, RunFailure, Trajectory

__all__ = [
    "Adjudication",
    "Answer",
    "Base",
    "Block",
    "Criterion",
    "Crowd",
    "Event",
    "File",
    "GoldAnswer",
    "Image",
    "Invite",
    "Item",
    "Judge",
    "JudgeFailure",
    "JudgeScore",
    "Judgment",
    "Place",
    "Plan",
    "Prompt",
    "ProtocolVersion",
    "Rater",
    "Recording",
    "Reference",
    "Run",
    "RunFailure",
    "Slot",
    "StudyIdentity",
    "System",
    "Trajectory",
    "utcnow",
]
