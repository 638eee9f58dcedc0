# The kernels, compiled once per instruction set.
