"""Finding the input files of a command, and giving each an output of its own."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

_OUTPUT_MARK = ".denoised"


def has_suffix(*suffixes: str) -> Callable[[Path], bool]:
    """Make a test for names that end in one of the lower-case suffixes, in any letter case."""
    return lambda path: path.name.lower().endswith(suffixes)


def check_not_input(target: Path, *sources: Path) -> None:
    """Raise ValueError if writing `target` would replace or alter one of the sources."""
    for source in sources:
        new, old = _real(target), _real(source)
        if new.is_relative_to(old) or old.is_relative_to(new) or (new.exists() and old.exists() and new.samefile(old)):
            raise ValueError(f"{target} would replace the input {source}. Choose another output.")


def is_single(inputs: Sequence[Path], output: Path, accepts: Callable[[Path], bool]) -> bool:
    """Whether one file goes to the file `output`, as opposed to any number into the folder `output`."""
    one_file = len(inputs) == 1 and not _is_folder(inputs[0], accepts)
    return one_file and bool(output.suffix) and not _is_folder(output, accepts)


def pair_up(
    inputs: Sequence[Path], folder: Path, accepts: Callable[[Path], bool], rename: Callable[[Path], str]
) -> tuple[dict[Path, Path], list[Path]]:
    """Give the output of every input file, and the files in folders that are of another kind."""
    if accepts(folder) or folder.is_file():
        raise ValueError(f"{folder} names one file, but the input is a folder or several files. Give a folder.")
    places = {Path(os.path.abspath(path)): path for path in inputs}  # noqa: PTH100 (links keep their own names)
    # Inputs of one name, such as sub-01/rest.edf and sub-02/rest.edf, keep the folders that tell them apart.
    clash = len({place.name.casefold() for place in places}) < len(places)
    root = os.path.commonpath(list(places)) if clash else None
    targets, others = {}, []
    for place, path in places.items():
        target = folder / (place.relative_to(root) if root else place.name)
        if not _is_folder(path, accepts):
            targets[path] = target.with_name(rename(path))
            continue
        for found in _walk(path, accepts, folder.resolve()):
            if accepts(found):
                home = (folder if len(places) == 1 else target) / found.parent.relative_to(path)
                targets[found] = home / rename(found)
            else:
                others.append(found)
    return targets, others


def _is_folder(path: Path, accepts: Callable[[Path], bool]) -> bool:
    """Some formats, such as Zarr, are folders on disk but count as files."""
    return path.is_dir() and not accepts(path)


def _walk(folder: Path, accepts: Callable[[Path], bool], output: Path) -> Iterator[Path]:
    """Yield the visible files at any depth, without entering links or output folders."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not os.access(path, os.R_OK | os.X_OK):
            warnings.warn(f"{path} is passed over, because it may not be read.", stacklevel=1)
        elif not _is_folder(path, accepts):
            yield path
        elif not path.is_symlink() and path.resolve() != output and not (path / _OUTPUT_MARK).exists():
            yield from _walk(path, accepts, output)


def mark_output(folder: Path, inputs: Sequence[Path]) -> None:
    """Mark an output folder that lies inside an input, so that later runs do not take its files for inputs."""
    if folder.is_dir() and any(_real(path) in folder.resolve().parents for path in inputs):
        (folder / _OUTPUT_MARK).touch()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # before Python 3.13, `resolve` raises on a looping link


def plan(
    targets: dict[Path, Path], is_finished: Callable[[Path], bool], refuse: Callable[[str], None]
) -> tuple[dict[Path, Path], int]:
    """Give the outputs of a batch that are still to write, and the number already finished."""
    sources = set(map(_real, targets))
    claims = Counter(str(target).casefold() for target in targets.values())  # Many disks ignore letter case.
    pending, finished = {}, 0
    for source, target in targets.items():
        if not source.exists():
            refuse(f"{source} does not exist.")
        elif _real(target) in sources:
            refuse(f"{source}: its output {target} would replace an input. Choose another folder.")
        elif claims[str(target).casefold()] > 1:
            refuse(f"{source}: another input would also be written to {target}. Rename one, or run them apart.")
        elif is_finished(target):
            finished += 1
        else:
            pending[source] = target
    return pending, finished
