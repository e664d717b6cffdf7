"""`denoise explain`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from denoise.cli.options import ArrayKind, Columns, Components, Input, Overwrite, Reference, Sfreq
from denoise.cli.terminal import note, say


def run(
    source: Input,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    reference: Reference = None,
    n_components: Components = None,
    patch_size: int | None = None,
    window: int | None = None,
    columns: Columns = None,
    sfreq: Sfreq = None,
    kind: ArrayKind = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Show what PCA finds in one input, component by component.

    Parameters
    ----------
    output
        The page to write (.html).
    n_components
        The number of components to mark, or a share of the variance. By default, those that are mostly signal.
    patch_size
        Side of an image's patches in pixels. By default 8.
    window
        Length of a signal's windows in samples. By default 64, or 1 for three channels or more.
    """
    from denoise.io.safe import as_private_as
    from denoise.jobs.sources import check_outputs, read_pair
    from denoise.report import explain
    from denoise.report.pages.page import PAGE_SUFFIXES

    check_outputs([output], PAGE_SUFFIXES, source, reference, overwrite=overwrite)
    noisy, truth = read_pair(source, reference, note, kind=kind, columns=columns, sfreq=sfreq)
    page = explain(
        noisy.data,
        reference=truth,
        n_components=n_components,
        patch_size=patch_size,
        window=window,
        title=f"What PCA finds in {noisy.title(source)}",
        **noisy.options,
    )
    with as_private_as(source):
        say(f"{source} -> {page.save(output, overwrite=overwrite)}")
