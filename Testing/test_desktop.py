"""Each module's own Test class, and one case through several modules, in desktop Slicer."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = ("DoseModelFit", "IceballSegmentation", "ThermalAblationAssessment", "MWIMonitor")

pytestmark = pytest.mark.skipif(not shutil.which("Slicer"), reason="desktop Slicer is not on PATH")


def run_in_slicer(script):
    display = ["xvfb-run", "-a", "-s", "-screen 0 1440x900x24"] if shutil.which("xvfb-run") else []
    options = ["--no-splash", "--testing", "--additional-module-paths", *(ROOT / module for module in MODULES)]
    run = subprocess.run(
        [*display, "Slicer", *options, "--python-script", script],
        # Otherwise Slicer lowers its own priority, and gives way to every other test.
        env={**os.environ, "SLICER_BACKGROUND_THREAD_PRIORITY": "0"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    output = run.stdout + run.stderr
    # An exception in a Qt slot is only printed.
    return "passed" if run.returncode == 0 and "All passed" in output and "Traceback" not in output else output[-4000:]


@pytest.mark.parametrize("module", MODULES)
def test_module(module, tmp_path):
    (tmp_path / "run.py").write_text(f"import {module}\n{module}.{module}Test().runTest()\nprint('All passed')\n")
    assert run_in_slicer(tmp_path / "run.py") == "passed"


def test_one_scene():
    assert run_in_slicer(ROOT / "Testing/one_scene.py") == "passed"
