"""Writes a case as a program for a bug report, from an adapter's source, which it never runs."""
