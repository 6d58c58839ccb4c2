import subprocess
import sys

import pytest
from shapes import ball, centered_grid

from thermal_ablation.errors import InputError
from thermal_ablation.io.images import write_volume
from thermal_ablation.settings import declarations
from thermal_ablation.thermometry.settings import ThermometrySettings


@pytest.fixture
def masks(tmp_path):
    for name, radius_mm in (("tumor", 6), ("zone", 13), ("empty", -1), ("<i>$x^$ é", 2)):
        write_volume(tmp_path / f"{name}.nii.gz", ball(centered_grid(width_mm=41), radius_mm))
    return lambda name: tmp_path / f"{name}.nii.gz"


def test_margin_and_compare(masks, command, refusal):
    assert command("margin", masks("tumor"), masks("zone"))["minimal_margin_mm"] == pytest.approx(7, abs=0.4)
    assert command("margin", masks("tumor"), masks("empty"))["minimal_margin_mm"] is None
    assert command("compare", masks("tumor"), masks("empty"))["dice"] == 0
    assert "empty" in refusal("margin", masks("empty"), masks("zone"))
    assert "does not exist" in refusal("compare", masks("none"), masks("zone"))
    assert "at least 0" in refusal("margin", masks("tumor"), masks("zone"), "--required-margin-mm", -1)


def test_names_stay_text(masks, command, tmp_path):
    command("margin", masks("tumor"), masks("zone"), "--structure", masks("<i>$x^$ é"))
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;i&gt;$x^$ é" in page
    assert "<i>" not in page


def test_the_demo_equals_its_two_commands(command, tmp_path):
    demo = command("demo", "dose", out="demo")
    assert demo["dice_with_truth"] > 0.97
    command(
        "thermometry",
        tmp_path / "demo/phase.nii.gz",
        "--magnitude",
        tmp_path / "demo/magnitude.nii.gz",
        "--te-ms",
        12,
        "--field-t",
        3,
    )
    again = command("dose", tmp_path / "out/temperature.nii.gz", "--tumor", tmp_path / "demo/tumor.nii.gz", out="dose")
    assert again["minimal_margin_mm"] == pytest.approx(demo["minimal_margin_mm"], abs=0.01)


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "thermal_ablation", "--help"], capture_output=True, text=True
    )
    assert "dose-fit" in run.stdout
    assert "numpy" not in run.stderr


def test_settings_as_people_type_them():
    declared = {each.name: each for each in declarations(ThermometrySettings)}
    assert [declared["te_ms"].parse(text) for text in (" 12,5 ", "12.5", "")] == [12.5, 12.5, None]
    assert declared["spoiled_frames"].parse("3, 8; 9 12") == (3, 8, 9, 12)
    for name, text in (("te_ms", "1,500"), ("te_ms", "12 ms"), ("spoiled_frames", "3,8"), ("baseline_c", "")):
        with pytest.raises(InputError, match=declared[name].flag):
            declared[name].parse(text)
