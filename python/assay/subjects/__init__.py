"""Judges a Python framework through an adapter. docs/frameworks.md says how to write one."""

from assay.subjects.conventions import Convention

__all__ = ["Convention"]
