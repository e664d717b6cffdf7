"""Writing a file, a set of files or a folder whole or not at all."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_ALLOWED = ContextVar("allowed", default=0o777)


@contextmanager
def as_private_as(source: Path) -> Iterator[None]:
    """Within the block, a group or others that may not read `source` get no rights to what is written."""
    mode = source.stat().st_mode
    token = _ALLOWED.set(0o700 | (0o070 if mode & 0o040 else 0) | (0o007 if mode & 0o004 else 0))
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def check_writable(folder: Path) -> None:
    """Raise OSError unless `folder` takes new files, or can be made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is not a folder. Choose another output.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"{nearest} cannot be written to. Choose another output.")


def check_free(path: Path, *, overwrite: bool) -> None:
    """Raise OSError if `path` cannot be written, or is taken and may not be replaced."""
    check_writable(path.parent)
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} already exists. Choose another name, or pass `overwrite`.")


@contextmanager
def whole_or_nothing(path: str | os.PathLike[str], *, overwrite: bool = False) -> Iterator[Path]:
    """Give a draft to write to, which takes the place of `path` only if the block ends without an error.

    The draft has the name of `path` and lies in a hidden folder beside it. It may be a file or a folder. Whatever else
    is written beside the draft, such as the data and marker files of a BrainVision header, moves with it. `path` itself
    appears last, so its presence means that the work is finished.

    Parameters
    ----------
    path : path-like
        Where the result belongs. Missing parent folders are made.
    overwrite : bool
        Whether existing files may be replaced.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with whole_or_nothing(Path(folder, "note.txt")) as draft:
    ...         _ = draft.write_text("whole")
    ...     os.listdir(folder)
    ['note.txt']
    """
    path = Path(path)
    check_free(path, overwrite=overwrite)
    # One known place per output lets a later run clear up after a process that was killed outright.
    drafts = path.with_name(f".{path.name[-60:]}.partial")
    own = None
    try:
        drafts.mkdir(parents=True, exist_ok=True)
        # On Windows, files that are made in a folder from mkdtemp keep its owner-only rights.
        (own := drafts / f"{_tag(path)}-{uuid.uuid4().hex[:8]}").mkdir(_ALLOWED.get())
        (own / "new").mkdir()
        yield own / "new" / path.name
        _publish(own, path, overwrite)
        for abandoned in drafts.glob(f"{_tag(path)}-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
    except OSError as error:
        if error.strerror and (error.filename is None or drafts.name in str(error.filename)):
            error.filename = str(path)  # The user knows nothing of the draft.
        raise
    finally:
        if own:
            shutil.rmtree(own, ignore_errors=True)
        with suppress(OSError):
            drafts.rmdir()


def _tag(path: Path) -> str:
    """Tell apart long names that end alike, and so share a folder of drafts."""
    return f"{zlib.crc32(os.fsencode(path.name)):08x}"


def _publish(own: Path, path: Path, overwrite: bool) -> None:
    """Move the drafts into place, and put everything back if one move fails."""
    drafts = sorted((own / "new").iterdir(), key=lambda draft: draft.name == path.name)
    if not drafts or drafts[-1].name != path.name:
        raise FileNotFoundError(f"Nothing was written for {path}.")
    (own / "old").mkdir()
    moves: list[tuple[Path, Path]] = []
    for draft in drafts:
        target = path.with_name(draft.name)
        check_free(target, overwrite=overwrite)
        if target.is_dir() and not draft.is_dir():
            raise IsADirectoryError(f"{target} is a folder. Choose another name.")
        if draft.is_file():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # A full disk may show only now, and a power cut must not empty the file.
        if (mode := draft.stat().st_mode) & 0o777 & ~_ALLOWED.get():
            draft.chmod(mode & _ALLOWED.get())
        # One file replaces another in a single step; anything more needs the old version kept until the end.
        if os.path.lexists(target) and (len(drafts) > 1 or draft.is_dir()):
            moves.insert(0, (target, own / "old" / draft.name))
        moves.append((draft, target))
    with ExitStack() as undo:
        for source, destination in moves:
            source.replace(destination)
            if len(moves) > 1:
                undo.callback(destination.replace, source)
        undo.pop_all()
