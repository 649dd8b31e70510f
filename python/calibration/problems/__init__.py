"""The first set. Its kernels are model-labelled, by construction."""
