"""Revisions, named `NNNN_change.py` after their id. A released one is never edited."""
