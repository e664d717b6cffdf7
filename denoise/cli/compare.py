"""`denoise compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from denoise.cli.options import ArrayKind, Columns, Input, Overwrite, Reference, Sfreq
from denoise.cli.terminal import note, progress_bar, say


def run(
    source: Input,
    /,
    *,
    output: Annotated[list[Path], Parameter(name=["--output", "-o"])],
    reference: Reference = None,
    add_noise: float | None = None,
    methods: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    crop: tuple[int, int, int, int] | None = None,
    data_range: float | None = None,
    columns: Columns = None,
    sfreq: Sfreq = None,
    kind: ArrayKind = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Run several denoisers on one input and write a report.

    Parameters
    ----------
    output
        A page (.html), a figure (.png, .pdf, .svg) or the scores (.csv, .json). Repeat it for several.
    add_noise
        Take the input as clean, and add white noise of this standard deviation: in the file's own values, or in volts.
    methods
        The methods to run, by name. By default, all that are quick; "all" adds BM3D.
    crop
        LEFT TOP WIDTH HEIGHT of the pixels to show in a figure, or to keep at full size in a page.
    data_range
        The peak for PSNR and SSIM. By default, an integer image's full scale.
    """
    from denoise.io.safe import as_private_as
    from denoise.jobs.sources import check_outputs, read_pair
    from denoise.plot.pictures import checked_crop
    from denoise.report import compare
    from denoise.report.comparison import SUFFIXES
    from denoise.subjects.kinds import subject_of

    outputs = list(dict.fromkeys(output))
    check_outputs(outputs, SUFFIXES, source, reference, overwrite=overwrite)
    noisy, truth = read_pair(source, reference, note, kind=kind, columns=columns, sfreq=sfreq)
    checked_crop(subject_of(noisy.data, **noisy.options), crop)  # now, and not after all the work
    with progress_bar(source.name) as progress:
        result = compare(
            noisy.data,
            methods and [name for listed in methods for name in listed.split(",")],
            reference=truth,
            add_noise=add_noise,
            data_range=data_range,
            title=noisy.title(source),
            progress=progress,
            **noisy.options,
        )
    say(str(result))
    if result.is_flattered:
        peak = f"{result.data_range:g}"
        note(f"The picture fills little of {peak}, which flatters PSNR and SSIM. Pass --data-range.")
    if all(row.error for row in result.rows):
        raise ValueError(f"No method gave a result for {source}, so nothing was written. The table says why.")
    with as_private_as(source):
        for path in outputs:
            say(f"{source} -> {result.save(path, crop=crop, overwrite=overwrite)}")
