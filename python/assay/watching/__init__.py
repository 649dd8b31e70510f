"""`watch`: judges each op of a running model on the inputs that it received. See docs/watch.md."""
