import pytest

from denoise.io.images import read_image, write_image


@pytest.fixture
def copy(tmp_path):
    """Read a file and write it under a new name; give the new path and the notes."""

    def read_and_write(source, name, **options):
        return tmp_path / name, write_image(read_image(source, **options), tmp_path / name)

    return read_and_write
