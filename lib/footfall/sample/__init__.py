"""Seeded generators of all three inputs, for the demo, the notebooks' defaults, the tests and the benchmarks."""
