"""Plans: drawing the prompts to rate, changing a plan, and following its progress."""
