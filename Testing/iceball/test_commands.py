import nibabel
import numpy as np
import pytest
from iceball.phantoms import BASELINE, PROBE, ball, dice, ice, scan

from thermal_ablation.io.images import write_volume
from thermal_ablation.io.markups import Markup, write_markups
from thermal_ablation.io.masks import read_mask
from thermal_ablation.io.probes import read_probe_table, read_probes, write_probes


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    volumes = {"baseline": BASELINE, "early": scan(ice(9)), "late": scan(ice(16)), "<tumor>": ball(7), "none": scan()}
    for name, volume in volumes.items():
        write_volume(folder / f"{name}.nii.gz", volume)
    write_probes(folder / "probes.mrk.json", [PROBE])
    return folder


def case(files, *scans):
    images = [files / f"{name}.nii.gz" for name in scans]
    return "iceball", *images, "--probes", files / "probes.mrk.json", "--baseline", files / "baseline.nii.gz"


def test_iceball_writes_a_mask_for_each_scan_on_its_grid(command, files, tmp_path):
    more = "--probe-type", "IceSeed", "--minutes", 0, 3, 15, "--tumor", files / "<tumor>.nii.gz"
    result = command(*case(files, "none", "early", "late"), *more)
    assert dice(read_mask(tmp_path / "out/iceball_3.nii.gz"), ball(16)) > 0.97
    assert nibabel.load(tmp_path / "out/iceball_1.nii.gz").affine == pytest.approx(BASELINE.grid.ijk_to_ras, abs=1e-4)
    assert [each["status"] for each in result["scans"]] == ["bad", "bad", "good"]
    assert result["minimal_margin_mm"] == pytest.approx(9, abs=1)
    assert result["compute_s"] > 0
    assert "<tumor>" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_probe_table_sizes_the_published_model(command, files, tmp_path):
    (tmp_path / "own.csv").write_text("Minutes;Length mm;Width mm;Beyond tip mm\n5;30;28,5;7\n15;32;32;8\n")
    assert read_probe_table(tmp_path / "own.csv").size_at(5) == pytest.approx((30, 28.5, 7))
    result = command(*case(files, "late"), "--minutes", 15, "--method", "paper", "--probe-table", tmp_path / "own.csv")
    assert (result["probe_sizes"], result["status"]) == ("own.csv", "uncertain")


def test_no_ice_is_an_answer(command, files):
    result = command(*case(files, "none"), "--minutes", 3, "--tumor", files / "<tumor>.nii.gz")
    assert (result["ice_ml"], result["minimal_margin_mm"]) == (0, None)


def test_bad_input_is_refused_by_cause(refusal, files, tmp_path):
    assert "2 scans and 1 times" in refusal(*case(files, "early", "late"), "--minutes", 3)
    assert "Give the minutes" in refusal(*case(files, "early"))
    write_markups(tmp_path / "points.mrk.json", [Markup("Fiducial", np.eye(3))])
    assert "two points" in refusal(*case(files, "early"), "--minutes", 3, "--probes", tmp_path / "points.mrk.json")
    assert "from 1 to" in refusal("probes", files / "baseline.nii.gz", "--count", 0)


def test_labels_say_which_end_is_the_tip(tmp_path):
    write_markups(tmp_path / "p.mrk.json", [Markup("Line", np.array([[50, 0, 0], [1, 2, 3]]), ("Entry", "Tip"))])
    assert read_probes(tmp_path / "p.mrk.json")[0].tip_ras.tolist() == [1, 2, 3]


def test_the_demo_is_right_and_its_files_serve_the_probes_command(command, demo, tmp_path):
    result = command("demo", "iceball")
    assert min(result["dice_against_truth"]) > 0.97
    assert [result["scans"][index]["status"] for index in (0, -1)] == ["bad", "good"]
    command("probes", tmp_path / "out/case/baseline.nii.gz", "--count", 3, out="found")
    tips = np.array([probe.tip_ras for probe in read_probes(tmp_path / "found/probes.mrk.json")])
    assert all(np.linalg.norm(tips - probe.tip_ras, axis=1).min() < 3 for probe in demo.case.freeze.probes)
