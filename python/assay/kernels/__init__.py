"""`check` and `search`: a kernel against its author's formula. See docs/kernels.md."""
