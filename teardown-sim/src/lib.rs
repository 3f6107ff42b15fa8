//! A simulated cloud for testing and benchmarking teardown.
