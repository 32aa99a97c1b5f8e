"""Readers: each turns one kind of file or folder into records, and changes nothing."""
