"""The JSON Schema of report.json, derived from the models.

Run `python -m annotate_app.report.schema` to write it again after a model changes.
"""

import json
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from annotate_app.report.models import Findings

SCHEMA_FILE = Path(__file__).with_name("report.schema.json")


def derive_schema() -> dict[str, Any]:
    """Return the JSON Schema that the models describe.

    It allows unknown keys, so that the report of a later release is still valid.
    """
    schema = Findings.model_json_schema(mode="serialization")
    for model in [schema, *schema["$defs"].values()]:
        del model["additionalProperties"]
        for field in model["properties"].values():
            field.pop("title", None)  # it only repeats the key
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}


if __name__ == "__main__":
    SCHEMA_FILE.write_text(json.dumps(derive_schema(), indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {SCHEMA_FILE}")
