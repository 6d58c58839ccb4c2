"""A tile for each region, that reads from across a room."""

from html import escape

from thermal_ablation.scene.microwave.results import ShownSweep
from thermal_ablation.workflows.microwave.monitor_report import Tile


def tiles_html(shown: ShownSweep) -> str:
    minutes, seconds = divmod(round(shown.time_s), 60)
    moment = (
        "Last sweep" if shown.number == shown.count else f"REPLAY, not the last sweep: {shown.number} of {shown.count}"
    )
    table = f'<table width="100%" cellspacing="4" cellpadding="8">{"".join(map(_tile_html, shown.tiles))}</table>'
    return f"<b>{moment}, at {minutes} min {seconds} s</b>{table}"


def _tile_html(tile: Tile) -> str:
    return (
        f'<tr><td bgcolor="{tile.severity.color}" style="color: white">'
        f'<span style="font-size: 16pt"><b>{escape(tile.region)}</b> &nbsp;{escape(tile.temperature)}</span><br>'
        f'<span style="font-size: 32pt; font-weight: 700">'
        f"{tile.severity.symbol}&nbsp;{escape(tile.status.upper())}</span>"
        f"<br>{escape(tile.detail)}</td></tr>"
    )
