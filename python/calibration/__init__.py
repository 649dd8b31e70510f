"""Sound and faulty kernels, which measure `assay.check` and `assay.search`."""
