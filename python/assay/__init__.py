"""Assay judges the tensor operations of a library against an independent reference."""
