"""Talking to a language model, on a server or in this process."""
