"""The demo and the benchmark, and how they and the tests start memrepo."""
