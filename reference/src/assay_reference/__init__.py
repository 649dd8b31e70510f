"""Values, gradients and error bounds of tensor ops, computed without any tensor library."""
