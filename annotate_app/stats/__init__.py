"""The statistics, as pure functions of arrays. docs/method.md gives their formulas.

Throughout, NaN marks a missing value, and `prompt`, `image` and `rater` are arrays of numeric
labels with one entry per rating.
"""
