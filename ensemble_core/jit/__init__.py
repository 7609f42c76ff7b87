"""What compiled loops share: the compile cache, SIMD and matrix products."""
