"""The `cotrain` command: teaching the generator from a reward, then retraining the reasoner."""
