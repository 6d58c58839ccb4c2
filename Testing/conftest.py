import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from thermal_ablation.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """Gives the path of one data set that is not part of the project, or skips the test."""

    def find(name):
        root = os.environ.get("THERMAL_ABLATION_DATA")
        if not root or not (Path(root) / name).exists():
            pytest.skip(f"THERMAL_ABLATION_DATA does not point to a folder that holds {name}")
        return Path(root) / name

    return find


@pytest.fixture
def command(tmp_path):
    """Runs a command that must succeed, and gives its result.json. Its files are in tmp_path / out."""

    def run(*words, out="out"):
        assert main([*map(str, words), "--out", str(tmp_path / out)]) == 0
        assert (tmp_path / out / "report.html").exists()
        return json.loads((tmp_path / out / "result.json").read_text("utf-8"), parse_constant=pytest.fail)

    return run


@pytest.fixture
def refusal(tmp_path, capsys):
    """Runs a command that must be refused, and gives its message."""

    def run(*words, out="out"):
        capsys.readouterr()
        assert main([*map(str, words), "--out", str(tmp_path / out)]) == 2
        return capsys.readouterr().err

    return run


@pytest.fixture
def scene():
    """A real MRML scene, with the logics that give nodes their displays, colours and playback."""
    import slicer

    scene, application = slicer.vtkMRMLScene(), slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    names = ("SubjectHierarchyModule", "SegmentationsModule", "Color", "Markups", "Sequences", "Volumes")
    logics = [getattr(slicer, f"vtkSlicer{name}Logic")() for name in names]
    for logic in logics:
        logic.SetMRMLApplicationLogic(application)
        logic.SetMRMLScene(scene)
    yield scene
    scene.Clear(1)
