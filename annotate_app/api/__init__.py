"""Whole jobs, such as a report or an export, which the commands and the dashboard call."""
