"""Whole jobs that join a study or its readers to a report. The fronts call these."""
