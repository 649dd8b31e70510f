"""One adapter for each framework. Each imports its framework, so import one only to use it."""
