"""The commands that run models: they search, generate images, judge them, and train on the scores.

Only the modules that run a local model import torch, and they are imported on use.
"""
