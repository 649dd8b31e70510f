"""The words in which an op is declared. docs/adding-an-op.md explains them."""
