"""What the `export` command writes."""
