"""Audit an automated image judge with blind human ratings."""
