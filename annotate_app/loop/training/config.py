"""The co-training file."""

from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from annotate_app import yamlfile
from annotate_app.errors import AnnotateError, suggest
from annotate_app.loop.run_records import FOLDERS
from annotate_app.loop.settings import LOOSE, GeneratorSettings, JudgeSettings, ReasonerSettings
from annotate_app.yamlfile import StrictModel


class NamedJudge(JudgeSettings):
    name: str = Field(min_length=1)


class Reward(StrictModel):
    source: Literal["judge", "people"] = "judge"
    component: str | None = None  # in place of the overall score
    text_weight: float = Field(default=0, ge=0, le=1)  # Gen-Searcher's dual reward
    against_original: bool = False  # Visual-CoG's reasoning reward


class Teach(StrictModel):
    rounds: int = Field(default=10, ge=1)
    prompts: int = Field(default=64, ge=1)  # in each round
    candidates: int = Field(default=4, ge=2, le=64)  # for each prompt
    updates: int = Field(default=16, ge=1)  # in each round
    pairs: int = Field(default=16, ge=1)  # in each update, over all processes
    batch: int = Field(default=1, ge=1)  # pairs in one pass through the model
    beta: float = Field(default=1000, gt=0)
    learning_rate: float = Field(default=1e-4, gt=0)
    rank: int = Field(default=16, ge=1)
    gradient_checkpointing: bool = False


class FineTune(StrictModel):
    epochs: int = Field(default=1, ge=1)
    turns: int = Field(default=8, ge=1)  # replies in each update, for each process
    learning_rate: float = Field(default=1e-4, gt=0)
    rank: int = Field(default=16, ge=1)
    save_every: int = Field(default=100, ge=1)  # updates


class WarmStart(FineTune):
    trajectories: str


class Recalibrate(FineTune):
    rollouts: int = Field(default=4, ge=2, le=64)  # one of them without search
    temperature: float = Field(default=1, gt=0)


class Config(StrictModel):
    name: str = Field(pattern=r"^\w[\w.-]*$")
    seed: int = Field(default=0, ge=0)
    generator: GeneratorSettings
    judge: NamedJudge
    reward: Reward = Reward()
    reasoner: ReasonerSettings | None = None
    warm_start: WarmStart | None = None
    teach: Teach = Teach()
    recalibrate: Recalibrate | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        reasoner, reward = self.reasoner, self.reward
        local = reasoner and reasoner.mode == "reasoned" and not reasoner.endpoint
        if (self.warm_start or self.recalibrate) and not local:
            raise ValueError(
                "warm_start and recalibrate train the reasoner, so it must be a local model."
            )
        if reasoner and reasoner.mode == "none":
            raise ValueError("leave the reasoner out, and the phases are made without search.")
        if self.generator.lora or self.generator.searches_from:
            raise ValueError(
                "the generator takes no lora or searches_from here: training sets them."
            )
        if (reward.text_weight or reward.against_original) and not self.recalibrate:
            raise ValueError(
                "text_weight and against_original score trajectories, so they need recalibrate."
            )
        if reward.text_weight and self.judge.kind == "detector":
            raise ValueError("text_weight needs a judge that reads, which a detector does not.")
        return self

    def fixed(self) -> dict[str, Any]:
        """What a resumed run must keep. Each step checks its own model's revision."""
        flat: dict[str, Any] = {}
        for section, value in self.model_dump().items():
            flat[section] = bool(value) if isinstance(value, dict | None) else value
            for key, own in value.items() if isinstance(value, dict) else ():
                if key not in (
                    *LOOSE,
                    *FOLDERS,
                    "trajectories",
                    "gradient_checkpointing",
                    "save_every",
                ):
                    flat[f"{section}.{key}"] = own
        return flat


def load(name_or_file: str) -> Config:
    """Paths are taken from the file's folder; for a shipped file, from the current one."""
    shipped = {p.stem: p for p in Path(str(files("annotate_app.configs"))).glob("examples/*.yaml")}
    path = Path(name_or_file)
    folder = path.parent
    if not path.is_file():
        if name_or_file not in shipped:
            raise AnnotateError(
                f"{name_or_file!r} is neither a file nor a shipped config. {suggest(name_or_file, shipped)}"
            )
        path = shipped[name_or_file]
    content = yamlfile.read(path)
    yamlfile.validate(Config, content, path)
    for section in content.values():
        for key in (*FOLDERS, "colour_model", "trajectories") if isinstance(section, dict) else ():
            if section.get(key) and not (key == "model" and section.get("endpoint")):
                beside = (folder / str(section[key])).absolute()
                if beside.exists() or key in ("corpus", "trajectories"):
                    section[key] = str(beside)
    return yamlfile.validate(Config, content, path)
