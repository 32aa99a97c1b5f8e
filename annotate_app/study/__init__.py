"""A study and what is done to it: importing, planning, assigning and recording."""
