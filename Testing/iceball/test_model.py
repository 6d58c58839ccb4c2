import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import Grid
from thermal_ablation.iceball.model import model_box, modelled_ice
from thermal_ablation.iceball.probe import Probe
from thermal_ablation.iceball.probe_type import PROBE_TYPES, IceSize, ProbeType


@pytest.mark.parametrize("size", [IceSize(40, 20, 5), IceSize(16, 30, 5)])
def test_the_ellipsoid_has_its_analytic_volume_and_reach(size):
    grid = Grid.regular((80, 80, 80), 1, center_ras=(0, 0, 0))
    probe = Probe((-10, -5, 0), (30, 25, 10))
    inside = modelled_ice(grid.points_ras(), [probe], size)
    assert inside.sum() == pytest.approx(np.pi / 6 * size.length_mm * size.width_mm**2, rel=0.01)
    along_mm = probe.along_and_across_mm(grid.points_ras()[inside])[0]
    assert (along_mm.min(), along_mm.max()) == pytest.approx((-5, size.length_mm - 5), abs=0.4)
    assert inside[model_box(grid, [probe], size, 0)].sum() == inside.sum()


def test_a_quadratic_table_is_reproduced_between_its_entries():
    def width(minutes):
        return 10 + 2 * minutes - 0.05 * minutes**2

    table = ProbeType("own", (3, 6, 10, 15), tuple(IceSize(40, width(minutes), 4) for minutes in (3, 6, 10, 15)))
    assert table.size_at(8) == pytest.approx((40, width(8), 4))


@given(st.floats(0, 200), st.floats(0, 30))
def test_the_model_neither_shrinks_nor_runs_away(minutes, more):
    turning = ProbeType("own", (3, 6, 10, 15), tuple(IceSize(40, width, 4) for width in (10, 25, 27, 27)))
    for table in (turning, *PROBE_TYPES.values()):
        assert table.size_at(minutes).width_mm <= table.size_at(minutes + more).width_mm + 0.02 <= 31


def test_impossible_probes_and_tables_are_refused():
    with pytest.raises(InputError, match="no direction"):
        Probe((1, 2, 3), (1, 2, 3))
    with pytest.raises(InputError, match="times that differ"):
        ProbeType("own", (3, 3), (IceSize(20, 10, 2),) * 2)
    with pytest.raises(InputError, match="beyond the tip"):
        ProbeType("own", (3,), (IceSize(20, 10, 25),))
