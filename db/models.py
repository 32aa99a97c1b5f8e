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
from db.deciding import Adjudication, Crowd, GoldAnswer
from db.making import Recording, Run, RunFailure, Trajectory
from db.rating import Answer, Block, Event, Invite, Item, Judgment, Place, Plan, Rater, Slot
from db.tallies import RaterTally, SystemTally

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
    "RaterTally",
    "Recording",
    "Reference",
    "Run",
    "RunFailure",
    "Slot",
    "StudyIdentity",
    "System",
    "SystemTally",
    "Trajectory",
    "utcnow",
]
