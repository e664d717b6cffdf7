import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmark sets and real users' files."""
    folder = os.environ.get("DENOISE_DATA")
    if not folder:
        pytest.skip("DENOISE_DATA is not set to the folder of public data (see docs/benchmarks.md)")
    if not Path(folder).is_dir():
        pytest.fail(f"DENOISE_DATA names {folder}, which is not a folder")
    return Path(folder).resolve()
