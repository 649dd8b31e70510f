"""The second set, written after the thresholds were fixed and without running Assay on it.

Its kernels are model-labelled, by construction. A comment above a fault names an input that shows
it, where the example does not in every dtype.
"""
