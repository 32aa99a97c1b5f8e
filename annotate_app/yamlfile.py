"""Reading, checking and writing the YAML files that people edit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from annotate_app import limits, textfile
from annotate_app.atomic import draft_of
from annotate_app.errors import AnnotateError, suggest


class StrictModel(BaseModel):
    """A section of a hand-edited file: a misspelt key is an error with a suggestion."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        """Refuse a key that the model lacks. An empty section counts as one with no keys."""
        if data is None:
            return {}
        if isinstance(data, Mapping):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if isinstance(key, int) and data[key] is None:  # {step: 0,5} has the key 5
                    raise ValueError(
                        f"a comma cuts off {key}. Write numbers like 0.5, with a point."
                    )
                if key not in known:
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), known)}")
        return data


Model = TypeVar("Model", bound=BaseModel)


def read(path: Path) -> Any:
    """Return a YAML file's content, with its comments attached so that it can be written back."""
    text, _ = textfile.decode(path, limits.YAML_BYTES)
    yaml = YAML()
    yaml.max_depth = limits.NESTING
    try:
        return yaml.load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else str(path)
        cause = getattr(error, "problem", None) or error
        raise AnnotateError(f"{place}: not valid YAML ({cause}). Mend that line.") from None


def validate(model: type[Model], data: Any, source: object) -> Model:
    """Check data against a model. An error names `source`, and the first key that is wrong."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part) for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "float_parsing":
            cause = f"{first['input']!r} is not a number. Write it like 2.5, with a point."
        where = f"{source}, at {place}" if place else f"{source}"
        raise AnnotateError(f"{where}: {cause}") from None


def write(path: Path, data: Any) -> None:
    """Replace the file in one step, so that a crash leaves the old or the new one."""
    yaml = YAML()
    yaml.width = 1000
    with draft_of(path) as draft:
        yaml.dump(data, draft)
