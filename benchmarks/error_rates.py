"""How often the method is right, on simulated studies whose truth is known.

    python -m benchmarks.error_rates [RUNS]

751 prompts, 200 of them rated by two of eight simulated raters, and one contrast.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

from annotate_app.stats import claims
from annotate_app.stats.boundary import crossings
from annotate_app.stats.estimate import Mean, plain_mean
from annotate_app.stats.favouritism import equate, favouritism
from annotate_app.stats.looks import LOOK_ALPHAS, look_sizes
from annotate_app.stats.ppi import assisted_mean, helper_correlation
from annotate_app.stats.rater_effects import imbalance
from benchmarks.simulate import SCENARIOS, Draw, draw

PAIR = [0, 1]  # phase0 and phase1


@dataclass(frozen=True)
class Audit:
    gain: Mean
    alone: Mean
    inflation: Mean
    r: float
    verdict: str


def audit(study: Draw, rated: int | None = None, alpha: float = 0.05) -> Audit:
    judge, ratings = study.judge[:, PAIR], study.human[:rated, PAIR]
    human, noise = np.full((2, *judge.shape), np.nan)
    human[: len(ratings)] = ratings.mean(axis=2)
    noise[: len(ratings)] = ratings.var(axis=2, ddof=1) / ratings.shape[2]
    x, y = np.diff(judge)[:, 0], np.diff(human)[:, 0]
    gain, inflation, equating = (
        assisted_mean([x], y),
        assisted_mean([x], x - y),
        equate(judge, human, noise),
    )
    favour = None if isinstance(equating, str) else favouritism(equating, 0, 1, y)
    p_values = claims.claim_p_values(plain_mean(x), gain, inflation, favour, margin=2)
    name = claims.verdicts([p_values], [alpha])[0].name
    return Audit(gain, plain_mean(y), inflation, helper_correlation(x, y), name)


def studies(scenario: str, runs: int, **changes):
    rng = np.random.default_rng(0)
    settings = replace(SCENARIOS[scenario], **{"rated": 200, **changes})
    return (draw(settings, rng) for _ in range(runs))


def covers(study: Draw, rated: int | None = None) -> bool:
    interval = audit(study, rated).gain.interval()
    return interval.low <= np.diff(study.population[PAIR])[0] <= interval.high


def is_refused(study: Draw) -> bool:
    rater = study.rater[:, PAIR]
    prompt, side, _ = np.indices(rater.shape).reshape(3, -1)
    earlier, later = (np.where(side == one, 0.0, np.nan) for one in (0, 1))
    return imbalance(prompt, rater.ravel(), earlier, later).separate


def migration(study: Draw) -> float:
    gaps = study.judge[:, 3:] - study.judge[:, :3]
    found = crossings(gaps[:, 0], gaps[:, 1], epsilon=5)
    return found.left / (found.before / 100 * len(gaps))


def false_alarm(study: Draw, sizes, alphas) -> bool:
    """Whether any look finds inflation, of which an honest judge has none."""
    x = np.diff(study.judge[:, PAIR])[:, 0]
    z = x[:200] - np.diff(study.human[:, PAIR].mean(axis=2))[:, 0]
    looks = (np.append(z[:size], np.full(len(x) - size, np.nan)) for size in sizes)
    return any(
        assisted_mean([x], z).p_two_sided() < alpha for z, alpha in zip(looks, alphas, strict=True)
    )


def main(runs: int) -> None:
    def show(label, values):
        print(f"{label:<68}{np.mean(list(values)):>7.1%}", flush=True)

    for rated in (30, 60, 120, 200):
        show(
            f"Coverage of the 95% interval, {rated} prompts",
            (covers(s, rated) for s in studies("honest", runs)),
        )
    for scenario in ("honest", "rescaled", "saturating", "gamed"):
        audits = [audit(study) for study in studies(scenario, runs)]
        if scenario == "honest":
            label = f"Narrower than raters alone, r = {np.mean([a.r for a in audits]):.2f}"
            show(label, (1 - a.gain.se / a.alone.se for a in audits))
        show(f"`inflated` for the {scenario} judge", (a.verdict == "inflated" for a in audits))
        show(
            "  if inflation alone decided, two-sided",
            (a.inflation.p_two_sided() < 0.05 for a in audits),
        )
    show(
        "Coverage when each phase has its own raters",
        map(covers, studies("honest", runs, design="by_phase")),
    )
    for design in ("by_phase", "scattered"):
        show(
            f"  refused as separate groups, design {design}",
            map(is_refused, studies("honest", runs, design=design)),
        )
    show(
        "Helped prompts that seem to migrate when nothing changed",
        map(migration, studies("boundary_still", runs)),
    )
    every_ten = range(30, 201, 10)
    for label, sizes, alphas in [
        ("looking every ten prompts", every_ten, [0.05] * len(every_ten)),
        ("with three planned looks", look_sizes(200, 3), LOOK_ALPHAS[3]),
    ]:
        show(
            f"False alarms {label}",
            (false_alarm(s, sizes, alphas) for s in studies("honest", runs)),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000)
