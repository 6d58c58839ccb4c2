"""Which isodose lines to draw, and the fields that they are contours of."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from thermal_ablation.dose.models import MODELS, DoseModel
from thermal_ablation.geometry import Volume
from thermal_ablation.geometry.resample import resample
from thermal_ablation.settings import Settings, setting
from thermal_ablation.workflows.dose_result import DoseResult

# Always computed beside the chosen model, so that the lines can be switched without a new run.
COMPARED_MODELS = tuple(MODELS[name] for name in ("cem43", "henriques", "inner", "outer"))
_PRESETS: dict[str, list[tuple[DoseModel, float]]] = {
    "CEM43 2, 10, 60, 240": [(MODELS["cem43"], level) for level in (2, 10, 60, 240)],
    "Henriques, Omega 1": [(MODELS["henriques"], 1)],
    "The paper's inner and outer": [(MODELS[name], MODELS[name].threshold) for name in ("outer", "inner")],
}
_CHOSEN = "The chosen model"


@dataclass(frozen=True)
class IsodoseSettings(Settings):
    isodose: str = setting(
        next(iter(_PRESETS)), "Isodose lines", "Which to draw.", choices=(*_PRESETS, _CHOSEN, "None")
    )
    isodose_levels: tuple[float, ...] = setting(
        (), "Own levels", "In the chosen model's unit. They replace the lines above.", minimum=1e-6
    )


@dataclass(frozen=True)
class Isodose:
    """The surface on which `field` equals `level`."""

    label: str
    field: Volume
    level: float


def isodose_surfaces(result: DoseResult, settings: IsodoseSettings) -> list[Isodose]:
    main = result.lesion
    doses = {lesion.model: lesion.dose for lesion in (*result.others, main)}
    wanted = _PRESETS.get(settings.isodose, [])
    if settings.isodose_levels or settings.isodose == _CHOSEN or any(model not in doses for model, _ in wanted):
        wanted = [(main.model, level) for level in sorted(settings.isodose_levels) or [main.model.threshold]]
    grid = main.dose.grid
    hidden = resample(main.unknown, grid).array
    if result.targets.region is not None:
        hidden = hidden | ~resample(result.targets.region, grid).array
    unread = resample(main.zone, grid).array & (main.dose.array < 1e-3 * main.model.threshold)
    fields = {}
    for model in {model for model, _ in wanted}:
        # The logarithm of dose is nearly linear between voxels; dose itself is far from it.
        values = np.log(np.maximum(np.where(hidden, 0, doses[model].array), 1e-7))
        if unread.any():
            values[unread] = ndimage.maximum_filter(values, 5)[unread]
        fields[model] = Volume(values, grid)
    return [Isodose(f"{model.label.split(',')[0]} {level:g}", fields[model], np.log(level)) for model, level in wanted]
