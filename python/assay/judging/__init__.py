"""Takes outputs and their formula's estimates to the judge, and describes what is wrong."""
