"""Each module's own Test class, in desktop Slicer."""

import shutil
import subprocess
from pathlib import Path

import pytest

MODULES = ("DoseModelFit", "IceballSegmentation", "ThermalAblationAssessment", "MWIMonitor")


@pytest.mark.skipif(not shutil.which("Slicer"), reason="desktop Slicer is not on PATH")
@pytest.mark.parametrize("module", MODULES)
def test_module_in_desktop_slicer(module, tmp_path, monkeypatch):
    monkeypatch.setenv("SLICER_BACKGROUND_THREAD_PRIORITY", "0")  # Otherwise Slicer gives way to every other test.
    script = tmp_path / "run.py"
    script.write_text(f"import {module}\n{module}.{module}Test().runTest()\nprint('All passed')\n")
    display = ["xvfb-run", "-a", "-s", "-screen 0 1440x900x24"] if shutil.which("xvfb-run") else []
    options = ["--no-splash", "--testing", "--additional-module-paths", Path(__file__).parents[1] / module]
    run = subprocess.run(
        [*display, "Slicer", *options, "--python-script", script], capture_output=True, text=True, timeout=600
    )
    output = run.stdout + run.stderr
    # An exception in a Qt slot is only printed.
    assert run.returncode == 0 and "All passed" in output and "Traceback" not in output, output[-4000:]
