"""A study and what is done to it: importing, planning, rating and reading the results."""
