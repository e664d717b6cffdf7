import pytest
from skimage import data


@pytest.fixture(scope="session")
def grey():
    return data.camera()[60:252, 160:352].astype(float)


@pytest.fixture(scope="session")
def colour():
    return data.astronaut()[20:212, 130:322].astype(float)
