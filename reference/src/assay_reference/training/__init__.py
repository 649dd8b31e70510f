"""Whole training runs of the six models, with bounds from noisy runs of the trajectory."""
