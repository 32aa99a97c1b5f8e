"""Whether scores fit the scale that they are read on. Both `import` and the report ask this."""

from collections.abc import Collection

from annotate_app.records import Range

MIN_SCORES = 10  # fewer say too little about their scale


def describe(scale: Range) -> str:
    """Put a fixed scale into words: "0 to 3", or "1 to 0, where lower is better"."""
    worst, best = scale
    direction = ", where lower is better" if worst > best else ""
    return f"{worst:g} to {best:g}{direction}"


def misfit(scores: Collection[float], scale: Range) -> str | None:
    """Say how scores fail to fit a scale that was only assumed, or return None if they fit.

    They do not fit if none is above the scale's middle, as with scores from 0 to 1 on a scale to 3,
    or if they fill under a fifth of it, well short of its top, as a reward model's scores do.
    """
    if len(scores) < MIN_SCORES:
        return None
    low, high = sorted(scale)
    lowest = min(scores)
    highest = max(scores)
    share_reached = (highest - low) / (high - low)
    share_filled = (highest - lowest) / (high - low)
    if share_reached <= 0.5 or (share_filled < 0.2 and share_reached < 0.75):
        return (
            f"lie between {lowest:.4g} and {highest:.4g}, which does not fit the assumed scale "
            f"of {describe(scale)}"
        )
    return None
