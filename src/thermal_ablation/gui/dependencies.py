"""Installing what Slicer does not bundle, on first use and after asking."""

import importlib.metadata
import importlib.util
import tempfile
from pathlib import Path

import slicer
import slicer.packaging

from thermal_ablation.errors import InputError

REPORTS = ("matplotlib", "jinja2")
IMAGE_FILES = ("nibabel", "isal")

_IMPORT_NAMES = {"PyMaxflow": "maxflow", "scikit-rf": "skrf", "dask[distributed]": "distributed"}
# Slicer's own builds of these must stay.
_BUNDLED = {"numpy", "scipy", "simpleitk", "vtk", "pydicom"}


def ensure_packages(*packages: str) -> None:
    """Takes PyPI names. Call it on the main thread."""
    if not _missing(packages):
        return
    if "torch" in _missing(packages):
        _install_torch()
    with tempfile.TemporaryDirectory() as scratch:
        pins = Path(scratch) / "constraints.txt"
        installed = importlib.metadata.distributions()
        pins.write_text(
            "".join(f"{each.name}=={each.version}\n" for each in installed if each.name.lower() in _BUNDLED)
        )
        try:
            slicer.packaging.pip_ensure(_missing(packages), constraints=pins, requester="Thermal Ablation")
        except RuntimeError as error:
            raise InputError(f"This needs {', '.join(_missing(packages))}, which was not installed: {error}") from error
    importlib.invalidate_caches()
    if _missing(packages):
        raise InputError(f"This needs {', '.join(_missing(packages))}, which was not installed.")


def _missing(packages: tuple[str, ...]) -> list[str]:
    return [name for name in packages if importlib.util.find_spec(_IMPORT_NAMES.get(name, name)) is None]


def _install_torch() -> None:
    if importlib.util.find_spec("PyTorchUtils") is None:
        raise InputError("This needs PyTorch. Install the PyTorch extension from the Extensions Manager, and restart.")
    if importlib.import_module("PyTorchUtils").PyTorchUtilsLogic().installTorch(askConfirmation=True) is None:
        raise InputError("This needs PyTorch, which was not installed.")
