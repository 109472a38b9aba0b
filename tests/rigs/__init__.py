"""Stand-ins that only the tests need. Those shared with the benchmarks are in platecam_bench.rigs."""
