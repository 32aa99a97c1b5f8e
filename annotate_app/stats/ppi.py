"""The assisted mean: power-tuned prediction-powered inference (Angelopoulos et al., 2023)."""

import math

import numpy as np

from annotate_app.stats.estimate import Floats, Mean, is_constant, plain_mean

MIN_RATED = 4  # prompts, for the residual variance to exist


def assisted_mean(x: Floats, z: Floats, noise: Floats | None = None) -> Mean | None:
    """The mean of `z`, which is NaN on unrated prompts, helped by `x`, which is known on all.

    By default the error covers new prompts like these. Given each prompt's rating `noise`, it
    covers these exact images only. With too few rated prompts this is their plain mean.
    """
    rated = ~np.isnan(z)
    n, total = int(rated.sum()), len(x)
    if n < MIN_RATED:
        return plain_mean(z)
    dx, dz = x[rated] - x[rated].mean(), z[rated] - z[rated].mean()
    weight = 0.0 if is_constant(dx) else float(dx @ dz / (dx @ dx))
    residual = float(((dz - weight * dx) ** 2).sum()) / (n - 3)
    spread = float(dz @ dz) / (n - 1) if noise is None else float(noise[rated].mean())
    value = float(z[rated].mean() + weight * (x.mean() - x[rated].mean()))
    return Mean(value, math.sqrt((1 - n / total) * residual / n + spread / total), n - 2)


def helper_correlation(x: Floats, z: Floats) -> float | None:
    """r on rated prompts. The judge removes about (1 - n/P) r^2 of the variance."""
    rated = ~np.isnan(z)
    if rated.sum() < MIN_RATED or is_constant(x[rated]) or is_constant(z[rated]):
        return None
    return float(np.corrcoef(x[rated], z[rated])[0, 1])
