"""The benchmarks' work as a PyTorch user would write it, in a worker that `assay bench` times."""
