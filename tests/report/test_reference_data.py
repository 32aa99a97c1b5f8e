"""Real and outside data against figures that were computed without this product."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from annotate_app import audit
from tests.support.helpers import cli, exported, findings


def check(found, expected):
    """Expected figures have four decimals, and may give only an estimate's value."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            check(found[key], value)
    elif isinstance(expected, list):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            check(*pair)
    elif isinstance(expected, float):
        value = found["value"] if isinstance(found, dict) else found
        assert value == pytest.approx(expected, abs=5.1e-5)
    else:
        assert found == expected


def test_searchgen_sample(reference, empty):
    sample = reference / "samples/searchgen"
    output = cli("import", empty, sample)
    assert "klein_dpo_rft/bench_0005" in output and "klein_dpo/bench_0007" in output
    scores = {system["name"]: system["judges"]["judge"] for system in findings(empty)["systems"]}
    expected = json.loads((sample / "expected.json").read_text())
    assert scores.keys() == expected.keys()
    for name, own in scores.items():
        check({"scored": own["n"], "overall9": own, **own, **own["aggregates"]}, expected[name])


def test_avt(reference, tmp_path):
    cli("init", study := tmp_path / "avt", "--protocol", "avt")
    assert "midjourney/p25" in cli("import", study, reference / "data/avt")
    rows = exported(study)
    assert len(rows) == 9627
    assert sum((row["system"], row["prompt_id"]) == ("midjourney", "p25") for row in rows) == 66
    alphas = {"prompt_matching": 0.5146, "realism": 0.4487, "image_appeal": 0.2958}
    check(
        findings(study)["agreement"]["by_criterion"], {k: {"alpha": v} for k, v in alphas.items()}
    )


DSG = ["--human-scale", 1, 5, "--judge-scale", 0, 1]
BOUNDARY = ["--boundary", "phase0", "phase0+search", "phase1", "phase1+search"]


def peoples_gain(path, judge, earlier, later, scales):
    """Compute people's gain and its interval directly, keeping prompts that the judge missed."""
    table = pd.read_csv(path).dropna(subset="score")
    sides = {}
    for kind, rows in [("judge", table.rater == judge), ("human", table.kind == "human")]:
        low, high = scales.get(f"{kind}_scale", (0, 100))
        means = table[rows].pivot_table("score", "prompt_id", "system")[[earlier, later]]
        sides[kind] = (100 * (means - low) / (high - low)).reindex(table.prompt_id.unique())
    x, y = (side[later] - side[earlier] for side in sides.values())
    missed = sides["judge"][later].isna() * 1.0 - sides["judge"][earlier].isna()
    in_frame = sides["judge"].notna().any(axis=1) | y.notna()
    design = pd.DataFrame({"one": 1.0, "x": x.fillna(x.mean()).where(missed == 0, 0)})
    if (missed[y.notna()] != 0).sum() >= 10:
        design["missed"] = missed
    rated = design[y.notna()]
    slopes, [rss], _, _ = np.linalg.lstsq(rated, y.dropna())
    n, k, prompts = len(rated), len(slopes) - 1, in_frame.sum()
    se = ((1 - n / prompts) * rss / (n - k - 2) / n + y.var() / prompts) ** 0.5
    value = float((design[in_frame] @ slopes).mean())
    low, high = stats.t.interval(0.95, n - k - 1, value, se)
    return {"value": value, "low": float(low), "high": float(high)}


@pytest.mark.parametrize(
    ("table", "figures", "flags"),
    [
        ("dsg/scores.csv", "dsg/expected.json", [*DSG, "--judge", "pali17b"]),
        ("simulated/scores.csv", "simulated/expected.json", BOUNDARY),
        ("simulated/ragged.csv", "simulated/ragged-expected.json", []),
    ],
)
def test_audits(reference, tmp_path, table, figures, flags):
    expected = json.loads((reference / "data" / figures).read_text())
    for contrast in expected["contrasts"]:
        flags = [*flags, "--compare", contrast["earlier"], contrast["later"]]
    cli("audit", reference / "data" / table, "--out", tmp_path, *flags)
    report = json.loads((tmp_path / "report.json").read_text())
    scales = {"human_scale": (1, 5), "judge_scale": (0, 1)} if "dsg" in table else {}
    if table != "simulated/scores.csv":
        # Their stored figures for people's side leave out the prompts that the judge missed.
        for contrast in expected["contrasts"]:
            names = (contrast[key] for key in ("judge", "earlier", "later"))
            gain = peoples_gain(reference / "data" / table, *names, scales)
            contrast["human_gain"] = gain
            contrast["inflation"] = contrast["judge_gain"]["value"] - gain["value"]
            if "ragged" in table:
                del contrast["verdict"]
    check(report, {key: expected[key] for key in ("contrasts", "boundary") if key in expected})

    for level, alpha in expected["alpha"].items():
        report = audit(reference / "data" / table, level=level, **scales).to_dict()
        check(report, {"agreement": {"level": level, "alpha": alpha}, "judges": expected["judges"]})
