"""Making and saving figures. matplotlib is slow to load, so it is imported late."""

import importlib.util
import io
from pathlib import Path

lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from symgbic.engine.base import InputError
from symgbic.files import write_atomically

_SUFFIXES = (".png", ".pdf", ".svg")


def require_matplotlib() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError("A plot needs matplotlib. Install it with: pip install matplotlib")


def check_plot_path(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot write a plot to {path}. End its name in {', '.join(_SUFFIXES)}.")
    check_output(path)


def check_output(path: Path) -> None:
    """Refuse before the work is done."""
    require_matplotlib()
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Choose another place.")


def new_axes() -> Axes:
    require_matplotlib()
    return pyplot.subplots(figsize=(7, 4.6), layout="constrained")[1]


def prepared(axes: Axes | None) -> Axes:
    """These axes or new ones, with no frame at the top or the right."""
    axes = new_axes() if axes is None else axes
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def save(axes: Axes, path: Path) -> None:
    figure, image = axes.get_figure(root=True), io.BytesIO()
    assert figure is not None
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close(figure)
    write_atomically(path, image.getvalue())
