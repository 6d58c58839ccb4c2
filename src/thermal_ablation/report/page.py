"""A report as one self-contained page."""

import base64
import io
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from thermal_ablation import __version__
from thermal_ablation.report.content import DISCLAIMER, Picture, Report, Table, cell_text
from thermal_ablation.settings import declarations

# Without parse_math, a "$" in a user's segment name stays text.
_STYLE: Any = {"font.size": 9, "text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


def render_png(picture: Picture, dots_per_inch: int = 100) -> bytes:
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=picture.size_inches, dpi=dots_per_inch, layout="constrained")
        picture.draw(figure)
        for axes in figure.axes:
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() == "log":  # Matplotlib's own labels for this scale need parse_math.
                    axis.set_major_formatter("{x:g}")
                    axis.set_minor_formatter("")
        png = io.BytesIO()
        figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    return png.getvalue()


def render_page(report: Report) -> str:
    settings = [
        (declared.label, _setting_text(getattr(group, declared.name)))
        for group in report.settings
        for declared in declarations(type(group))
    ]
    template = jinja2.Template(files(__package__).joinpath("page.html").read_text("utf-8"), autoescape=True)
    return template.render(
        report=report,
        pictures=[(picture.caption, base64.b64encode(render_png(picture)).decode()) for picture in report.pictures],
        tables=[*report.tables, Table("Settings", ("Setting", "Value"), settings)],
        cell_text=cell_text,
        disclaimer=DISCLAIMER,
        version=__version__,
    )


def _setting_text(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_setting_text, value)) or "none"
    if isinstance(value, float):
        return f"{value:g}"
    return "automatic" if value is None else cell_text(value)
