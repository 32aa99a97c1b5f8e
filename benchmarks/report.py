"""The whole `report` command on a study of SearchGen-Bench's size, and on ten times its prompts.

    python -m benchmarks.report

18 systems, 12 rows per image, one judge, and two simulated raters on 200 of 751 prompts.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from annotate_app import protocol
from benchmarks.common import COMMAND, cost

SYSTEMS = 18
ROWS = [f"checklist:{index}" for index in range(4)] + list(
    protocol.load(protocol.locate("searchgen")).generic_rows
)


def write_tables(folder: Path, prompts: int, rated: int) -> None:
    rng = np.random.default_rng(0)
    ids = np.array([f"p{index}" for index in range(prompts)])
    quality = (
        rng.normal(1.5, 0.5, (prompts, 1))
        + rng.normal(0, 0.3, (prompts, SYSTEMS))
        + np.arange(SYSTEMS) / 40
    )

    def scores(number: int, raters: np.ndarray, kind: str) -> pd.DataFrame:
        prompt, system, row = np.indices((number, SYSTEMS, len(ROWS))).reshape(3, -1)
        score = (2 * (quality[prompt, system] + rng.normal(0, 0.5, len(row)))).round().clip(
            0, 6
        ) / 2
        names = {"prompt_id": ids[prompt], "system": system, "criterion": np.array(ROWS)[row]}
        return pd.DataFrame({**names, "rater": raters[prompt], "kind": kind, "score": score})

    folder.mkdir()
    tags = {"domain": rng.integers(20, size=prompts), "language": rng.choice(["en", "zh"], prompts)}
    pd.DataFrame({"id": ids, "prompt": ids, "checklist": "a|b|c|d", **tags}).to_csv(
        folder / "prompts.csv", index=False
    )
    panel = np.array([f"simulated-{number}" for number in range(8)])
    people = [scores(rated, panel[(np.arange(rated) + turn) % 8], "human") for turn in (0, 1)]
    pd.concat([scores(prompts, np.full(prompts, "vlm"), "judge"), *people]).to_csv(
        folder / "scores.csv", index=False
    )


def main() -> None:
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch)
            write_tables(root / "tables", 751 * times, 200 * times)
            cost(COMMAND, "init", root / "study")
            for command, rest in (
                ("import", [root / "tables"]),
                ("report", ["--out", root / "out"]),
                ("status", []),
            ):
                seconds, megabytes = cost(COMMAND, command, root / "study", *rest)
                print(
                    f"{751 * times:>5} prompts, {command}: {seconds:.1f} s, {megabytes:.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
