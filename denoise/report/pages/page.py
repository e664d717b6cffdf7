"""One HTML file that works offline."""

import base64
import io
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from denoise import __version__
from denoise.io.safe import whole_or_nothing
from denoise.report.pages.table import ScoreTable

PAGE_SUFFIXES: tuple[str, ...] = (".html", ".htm")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)


@dataclass(frozen=True)
class Exhibit:
    """A figure with its heading and the sentence that says how to read it."""

    title: str
    caption: str
    figure: Figure

    @property
    def source(self) -> str:
        return png_source(self.figure)


@dataclass(frozen=True, repr=False)
class Page:
    """A finished page. `save` writes it, and a notebook shows it.

    Attributes
    ----------
    title, lead : str
    figures : list
        Each has a `title`, a `caption` and its matplotlib `figure`.
    """

    title: str
    lead: str
    viewer: dict[str, Any] | None = None
    table: ScoreTable | None = None
    chart: dict[str, Any] | None = None
    figures: list[Exhibit] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    figures_first: bool = False

    def html(self) -> str:
        """Return the page's source."""
        return render("page.html", page=self, version=__version__)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the page, whole or not at all. An existing file is replaced only with `overwrite`."""
        path = checked_path(path, PAGE_SUFFIXES)
        with whole_or_nothing(path, overwrite=overwrite) as draft:
            draft.write_text(self.html(), encoding="utf-8", errors="replace")
        return path

    def __repr__(self) -> str:
        return f"<Page {self.title!r}: {self.lead}>"

    def _repr_html_(self) -> str:
        return render("notebook.html", table=self.table, figures=self.figures)


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)


def png_source(figure: Figure) -> str:
    """Return `figure` as the source of an image that needs no file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=min(180, 1500 / figure.get_figwidth()))
    return f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def checked_path(path: str | os.PathLike[str], suffixes: tuple[str, ...]) -> Path:
    """Return `path` if its ending is one of `suffixes`."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} has an ending that cannot be written. Use one of {', '.join(suffixes)}.")
    return path
