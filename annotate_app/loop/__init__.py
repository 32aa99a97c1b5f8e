"""Making what a study audits: searches, images and judge scores, and training on them.

Only the modules that run a local model import torch, and they are imported on use.
"""
