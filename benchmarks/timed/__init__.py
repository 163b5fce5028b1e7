"""The parts of benchmarks/interfaces.py."""
