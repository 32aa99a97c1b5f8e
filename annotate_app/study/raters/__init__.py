"""Who may rate: invites, crowds, exclusion, and the gold answers that test raters."""
