"""What the Bokeh line charts and maps have in common: their look, and tooltips that show only text."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastcrime.report.colours import PALE


def blank_plot(**options: Any) -> Any:
    """A Bokeh figure in the page's style, as wide as its column."""
    from bokeh.plotting import figure

    plot = figure(sizing_mode="stretch_width", outline_line_color=None, **options)
    plot.toolbar.logo = None
    plot.xgrid.visible = False
    plot.ygrid.grid_line_color = "#e8ecf0"
    for axis in plot.axis:
        axis.update(axis_line_color=PALE, major_tick_line_color=PALE, minor_tick_line_color=None)
        axis.update(major_label_text_color="#566573", major_label_text_font_size="12px")
        axis.update(axis_label_text_color="#566573", axis_label_text_font_size="12px")
        axis.axis_label_text_font_style = "normal"
    return plot


def add_tooltip(plot: Any, renderer: Any, rows: Mapping[str, Sequence[str]], **options: Any) -> None:
    """On hover, show for each label the text at the position that the renderer's `row` column gives."""
    from bokeh.models import CustomJSHover, HoverTool

    # Bokeh inserts what a formatter returns as text, and the template holds nothing from the data.
    code = """
        const [part, label] = format.split("_")
        return part == "label" ? labels[label] : texts[label].split("\\x1f")[value]
    """
    texts = ["\x1f".join(text.replace("\x1f", " ") for text in column) for column in rows.values()]
    lookup = CustomJSHover(args={"labels": list(rows), "texts": texts}, code=code)
    lines = "".join(
        f'<span style="color:#566573">@row{{label_{i}}}</span><b>@row{{value_{i}}}</b>'
        for i in range(len(rows))
    )
    template = f'<div style="display:grid;grid-template-columns:auto auto;gap:1px 10px">{lines}</div>'
    tool = HoverTool(renderers=[renderer], tooltips=template, formatters={"@row": lookup}, **options)
    tool.update(visible=False, limit=1)
    plot.add_tools(tool)
