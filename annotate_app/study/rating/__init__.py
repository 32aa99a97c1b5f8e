"""A rater at work: handing out blocks, what the page is told, and storing submissions."""
