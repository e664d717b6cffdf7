"""Reading and writing an image file of any known format."""

import os
from pathlib import Path

from denoise.io.images.convert import convert
from denoise.io.images.formats import format_for, format_of
from denoise.io.images.picture import ImageFile, Refused
from denoise.io.images.storing import staged
from denoise.io.safe import whole_or_nothing
from denoise.progress import Report


def read_image(path: str | os.PathLike[str], *, lazy: bool | None = None) -> ImageFile:
    """Read an image file with its metadata.

    Parameters
    ----------
    path : path-like
        A PNG, JPEG, TIFF, WebP, AVIF, HEIF, PGM, PPM, BMP or NPY file, or a Zarr folder.
    lazy : bool, optional
        Whether TIFF, NPY and Zarr give Dask arrays. By default they do above 256 MB, if Dask is installed.

    Examples
    --------
    >>> import tempfile, numpy as np
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/stack.npy", np.zeros((5, 20, 30), np.uint16))
    ...     picture = read_image(f"{folder}/stack.npy").pictures[0]
    >>> picture.axes, picture.pixels.shape
    ('QYX', (5, 20, 30))
    """
    path = Path(path)
    known = format_of(path)
    try:
        return known.load().read(path, lazy) if known.can_hold("lazy") else known.load().read(path)
    except Refused as error:
        raise ValueError(f"{path} {error}") from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # Each decoder has exceptions of its own for a bad file.
        raise ValueError(f"{path} is damaged or cut short, and cannot be read as {known.name}: {error}") from error


def write_image(
    image: ImageFile,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Report = lambda _: None,
    workers: int | None = None,
) -> list[str]:
    """Write an image whole or not at all, in the format that the suffix names.

    Parameters
    ----------
    image : ImageFile
        Its pixels may be Dask arrays, which are then computed block by block.
    path : path-like
        The file to write.
    overwrite : bool
        Whether an existing file may be replaced.
    progress : callable
        Given the finished fraction while Dask arrays are computed.
    workers : int, optional
        The threads that compute them, unless a Dask client is open.

    Returns
    -------
    list of str
        A sentence for each thing that the file could not keep.

    Examples
    --------
    >>> import tempfile, numpy as np
    >>> from denoise.io.images import Picture
    >>> image = ImageFile("NPY", [Picture.from_array(np.zeros((20, 30), np.uint16))])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_image(image, f"{folder}/out.jpg")
    ['JPEG cannot hold 16 bits, so the values are scaled to 8.']
    """
    path = Path(path)
    known = format_for(path)
    image = convert(image, known)
    with whole_or_nothing(path, overwrite=overwrite) as draft:
        if known.name == "Zarr":
            known.load().write(image, draft, progress, workers)
            return image.notes
        with staged(image, draft.parent, progress, workers) as computed:
            return image.notes + (known.load().write(computed, draft) or [])
