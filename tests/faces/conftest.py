import importlib

import pytest


@pytest.fixture(scope="session")
def openmp():
    """LightGBM's wheels need it from the system."""
    try:
        importlib.import_module("lightgbm")
    except OSError:
        pytest.skip("OpenMP is not installed (on Debian: apt-get install libgomp1; on macOS: brew install libomp)")
