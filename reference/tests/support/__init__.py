"""What the tests share: sample calls, PyTorch, and the checks that every family gets."""
