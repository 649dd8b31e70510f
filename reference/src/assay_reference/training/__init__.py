"""Whole training runs of the seven models, with bounds from noisy runs of the trajectory."""
