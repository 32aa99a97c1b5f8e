"""Scripts that measure speed, memory and error rates. Run one with `python -m benchmarks.NAME`."""
