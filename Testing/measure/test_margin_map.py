import numpy as np
from matplotlib.figure import Figure

from thermal_ablation.geometry import Grid, Volume
from thermal_ablation.measure.margin import measure_margin
from thermal_ablation.report.margin_map import margin_map


def test_an_uncovered_satellite_shows_on_the_patients_right():
    grid = Grid.regular((41, 41, 81), center_ras=(0, 0, 0))
    main_mm, satellite_mm = (np.linalg.norm(grid.points_ras() - (right, 0, 0), axis=-1) for right in (-15, 30))
    margin = measure_margin(Volume((main_mm < 8) | (satellite_mm < 2), grid), Volume(main_mm < 15, grid))
    figure = Figure()
    margin_map(margin, 5).draw(figure)
    for axes, is_on_left in zip(figure.axes, (True, False, True, False), strict=True):
        red, _, blue, _ = np.moveaxis(axes.images[0].get_array(), -1, 0)
        uncovered_column, covered_column = (np.nonzero(more)[1].mean() for more in (red > blue, blue > red))
        assert (uncovered_column < 10 < covered_column) if is_on_left else (covered_column < 90 < uncovered_column)
