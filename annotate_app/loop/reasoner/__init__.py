"""The `reason` command: a model searches for what a generator may not know, and rewrites prompts."""
