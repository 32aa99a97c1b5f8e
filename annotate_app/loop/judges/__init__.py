"""Judges that fill in a study's protocol: a chat endpoint, a local model, a detector."""
