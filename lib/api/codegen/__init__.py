"""Build-time generators that turn the function table into C and C++ source."""
