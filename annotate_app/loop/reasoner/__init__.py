"""The search reasoner: gate, filter and integrate, over recorded searches."""
