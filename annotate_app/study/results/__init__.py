"""Reading a study back: its status, its tables, and the evidence for a report."""
