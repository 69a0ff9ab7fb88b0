"""Plain pure-Python twins of the kernels, to read and to test against. They take and return lists."""
