"""The second kind of reference: PyTorch code, run in f64 with and without rounding noise."""
