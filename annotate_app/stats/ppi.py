"""The assisted mean: power-tuned prediction-powered inference (Angelopoulos et al., 2023)."""

import math

import numpy as np

from annotate_app.stats.estimate import Floats, Mean, is_constant, plain_mean

MIN_RATED = 4  # prompts, for the residual variance to exist


def assisted_mean(x: Floats, z: Floats, noise: Floats | None = None) -> Mean | None:
    """Estimate the mean of `z` over all prompts, helped by a predictor that is known on all.

    Source: Angelopoulos, Duchi and Zrnic (2023), "PPI++: Efficient Prediction-Powered Inference".
    A constant predictor gives the plain mean.

    Args:
        x: The predictor on every prompt, such as the judge's difference.
        z: The quantity on each rated prompt, and NaN on the others.
        noise: Each prompt's rating variance. With it, the error covers these exact images only.
            Without it, the error covers new prompts like these.

    Returns:
        The estimate. With under `MIN_RATED` rated prompts it is their plain mean, and with none,
        None.
    """
    rated = ~np.isnan(z)
    n = int(rated.sum())
    total = len(x)
    if n < MIN_RATED:
        return plain_mean(z)
    dx = x[rated] - x[rated].mean()
    dz = z[rated] - z[rated].mean()
    weight = 0.0 if is_constant(dx) else float(dx @ dz / (dx @ dx))
    residual = float(((dz - weight * dx) ** 2).sum()) / (n - 3)
    spread = float(dz @ dz) / (n - 1) if noise is None else float(noise[rated].mean())
    value = float(z[rated].mean() + weight * (x.mean() - x[rated].mean()))
    return Mean(value, math.sqrt((1 - n / total) * residual / n + spread / total), n - 2)


def helper_correlation(x: Floats, z: Floats) -> float | None:
    """Return the correlation r of `x` and `z` on rated prompts, or None where it is undefined.

    With n of P prompts rated, the predictor removes about (1 - n/P) r^2 of the variance.
    """
    rated = ~np.isnan(z)
    if rated.sum() < MIN_RATED or is_constant(x[rated]) or is_constant(z[rated]):
        return None
    return float(np.corrcoef(x[rated], z[rated])[0, 1])
