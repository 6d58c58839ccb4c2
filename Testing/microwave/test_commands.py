import csv

import numpy as np
import pytest

from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.markups import Markup, write_markups

COARSE = "--frequencies-ghz", 0.9, 1.1, 1.3, "--cell-mm", 3


def test_from_a_label_image_to_statuses(tmp_path, command, refusal, coarse_neck):
    write_volume(tmp_path / "labels.nii.gz", coarse_neck.anatomy)
    write_markups(tmp_path / "ring.mrk.json", [Markup("Fiducial", coarse_neck.antennas_ras)])
    inputs = "mwi", "prepare", tmp_path / "labels.nii.gz", "--antennas", tmp_path / "ring.mrk.json", *COARSE
    assert "'1' names no single tissue" in refusal(*inputs, "--target", 13)
    tissues = [word for label, name in enumerate(coarse_neck.tissues, 1) for word in ("--tissue", f"{label}={name}")]
    prepared = command(*inputs, *tissues, "--target", "13=2,4", "--protect", 7, "--protect", "9=8", out="setup")
    assert [region["resolved"] for region in prepared["regions"].values()] == [True, False, True]

    command("mwi", "simulate", tmp_path / "setup", "--sweeps", 5, "--noise-db", 80, "--protected-rise-c", 0, out="sim")
    assert "Use a new --out" in refusal("mwi", "simulate", tmp_path / "setup", "--sweeps", 2, out="sim")
    result = command("mwi", "monitor", tmp_path / "setup", tmp_path / "sim" / "sweeps")
    assert [region["status"] for region in result["regions"].values()] == ["hot", "unheated", "unheated"]
    assert result["regions"]["13"]["temperature_c"] == pytest.approx(42, abs=0.6)
    assert (result["sweeps"], result["duration_s"], result["status"]) == (5, 1200, "bad")
    with (tmp_path / "out" / "status.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 15
    assert read_volume(tmp_path / "out" / "contrast.nii.gz").array.max() > 0

    command("mwi", "prepare", "--frequencies-ghz", 0.9, 1.0, "--cell-mm", 3, out="other")
    message = refusal("mwi", "monitor", tmp_path / "other", tmp_path / "sim" / "sweeps")
    assert "baseline.s12p lacks the frequencies 1 GHz" in message
    assert "no sweep but the baseline" in refusal(
        "mwi", "monitor", tmp_path / "setup", tmp_path / "sim/sweeps/baseline.s12p"
    )


def test_the_demo_shows_every_status(command):
    result = command("demo", "mwi")
    assert result["answer"] == "Tumor: therapeutic. Cord: hot."
    assert {alarm["status"] for alarm in result["alarms"]} == {"unreliable", "hot"}
    for name, region in result["regions"].items():
        assert region["low_c"] < 37 + result["true_rise_c"][name] < region["high_c"]


def test_evaluating_the_paper_preset(command):
    result = command("mwi", "evaluate", "--preset", "paper", "--samples", 100, "--epochs", 4)
    assert min(result["tumor"]["accuracy"], result["cord"]["accuracy"]) >= 0.96
    assert np.sum(result["paper_method"]["tumor"]["confusion"]) == 3000
    assert result["paper_method"]["tumor"]["accuracy"] > 0.5


def test_evaluating_the_mismatch_preset(command):
    result = command("mwi", "evaluate", "--preset", "mismatch", "--samples", 48, "--no-paper-method")
    assert result["tumor"]["accuracy"] >= 0.9
    assert result["paper_method"] is None
    assert [(row["count"], row["of"]) for row in result["hot_cord_called_unheated"].values()] == [
        (0, 12),
        (0, 1),
        (0, 12),
    ]
