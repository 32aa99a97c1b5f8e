"""Every table. Importing this module fills `Base.metadata`."""

from db.base import Base, utcnow
from db.benchmark import (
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
from db.rating import Answer, Block, Event, Invite, Item, Judgment, Place, Plan, Rater, Slot

__all__ = [
    "Answer",
    "Base",
    "Block",
    "Criterion",
    "Event",
    "File",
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
    "Reference",
    "Slot",
    "StudyIdentity",
    "System",
    "utcnow",
]
