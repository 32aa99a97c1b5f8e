"""Teach-then-search co-training."""
