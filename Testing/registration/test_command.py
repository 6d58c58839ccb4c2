import dataclasses
import json

import numpy as np
import pytest
import SimpleITK as sitk

from thermal_ablation.errors import InputError
from thermal_ablation.geometry import flip_ras_lps
from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.landmarks import COLUMNS, read_landmark_lists, read_landmark_table
from thermal_ablation.io.markups import Markup, read_markups, write_markups
from thermal_ablation.io.transform import read_transform
from thermal_ablation.registration.quality import UNKNOWN_ERROR_MM
from thermal_ablation.registration.simulate import true_margin_mm, true_motion
from thermal_ablation.report import Status
from thermal_ablation.workflows.assessment import MarginSettings
from thermal_ablation.workflows.registration import assess_registered, compare_visits


@pytest.fixture
def files(visits, tmp_path):
    for name in ("before", "after", "tumor", "nonperfused"):
        write_volume(tmp_path / f"{name}.nrrd", getattr(visits, name))
    for name in ("fixed", "moving"):
        write_markups(tmp_path / f"{name}.mrk.json", [Markup("Fiducial", getattr(visits.landmarks, f"{name}_ras"))])
    return tmp_path


def test_register_with_everything(command, files, visits):
    result = command(
        *("register", files / "after.nrrd", files / "before.nrrd", "--tumor", files / "tumor.nrrd"),
        *("--zone-at", *visits.nonperfused_center_ras, "--required-margin-mm", 3, "--landmark-use", "check"),
        *("--landmarks", files / "fixed.mrk.json", files / "moving.mrk.json"),
        *("--carry-map", files / "before.nrrd", "--carry-mask", files / "tumor.nrrd"),
    )
    assert result["status"] == "good"
    assert result["minimal_margin_mm"] == pytest.approx(true_margin_mm(), abs=0.8)
    assert result["registration"]["landmarks"]["mean_mm"] < 0.9

    out, point_ras = files / "out", visits.nonperfused_center_ras
    there_lps = sitk.ReadTransform(out / "transform.h5").TransformPoint(flip_ras_lps(point_ras))
    assert flip_ras_lps(there_lps) == pytest.approx(true_motion(point_ras), abs=0.5)
    back_lps = read_transform(out / "inverse_transform.h5").TransformPoint(there_lps)
    assert flip_ras_lps(back_lps) == pytest.approx(point_ras, abs=0.05)
    carried_map, carried_mask = (read_volume(out / f"carried_{number}.nii.gz").array for number in (1, 2))
    assert np.isnan(carried_map).any()
    assert np.isin(carried_map[np.isfinite(carried_map)], visits.before.array).all()
    assert visits.nonperfused.array[carried_mask > 0].all()
    assert read_volume(out / "registered.nii.gz").grid.same_as(visits.after.grid)


def test_a_failed_registration_gives_no_margin(command, files, visits):
    noise = np.random.default_rng(0).random(visits.before.grid.shape)
    write_volume(files / "noise.nrrd", visits.before.with_array(noise))
    masks = ("--tumor", files / "tumor.nrrd", "--zone", files / "nonperfused.nrrd")
    result = command("register", files / "after.nrrd", files / "noise.nrrd", *masks)
    assert result["registration"]["failed"]
    assert result["minimal_margin_mm"] is None
    assert result["answer"].startswith("The registration failed")


def test_command_refusals(refusal, files, visits):
    scans = ("register", files / "after.nrrd", files / "before.nrrd")
    assert "two .mrk.json" in refusal(*scans, "--landmarks", files / "fixed.mrk.json")
    write_markups(files / "few.mrk.json", [Markup("Fiducial", visits.landmarks.fixed_ras[:3])])
    assert "3 fixed landmarks but 10" in refusal(
        *scans, "--landmarks", files / "few.mrk.json", files / "moving.mrk.json"
    )
    assert "needs a treated zone" in refusal(*scans, "--structure", files / "tumor.nrrd")
    assert "does not exist" in refusal(*scans, "--carry", files / "absent.nrrd")


def with_error(registration, error_mm):
    error_map = registration.quality.error_map
    error_map = error_map.with_array(np.full_like(error_map.array, error_mm))
    return dataclasses.replace(registration, quality=dataclasses.replace(registration.quality, error_map=error_map))


@pytest.mark.parametrize(("error_mm", "status"), [(1, "good"), (4, "uncertain"), (9, "uncertain")])
def test_the_margin_is_judged_beside_the_error(visits, registration, error_mm, status):
    found = assess_registered(with_error(registration, error_mm), visits.tumor, visits.nonperfused)
    assert found.answer.status == status
    assert found.error_mm == error_mm


def test_no_margin_where_the_error_is_unknown(visits, registration):
    found = assess_registered(with_error(registration, UNKNOWN_ERROR_MM), visits.tumor, visits.nonperfused)
    assert found.assessment is None
    assert found.answer.status == Status.UNCERTAIN


def test_the_zones_own_error_counts(visits, registration):
    masks, qualities = (registration.carry(visits.tumor), visits.nonperfused), [with_error(registration, 3).quality]
    assert compare_visits(qualities, *masks, zone_error_mm=4).error_mm == pytest.approx(5)
    assert compare_visits([], *masks, zone_error_mm=np.inf).answer.status == Status.UNCERTAIN


def test_a_tumour_cut_off_by_its_scan_stays_unknown_after_the_warp(visits, registration):
    half = visits.tumor.crop((slice(0, 20), slice(None), slice(None)))
    found = assess_registered(registration, half, visits.nonperfused, settings=MarginSettings(required_margin_mm=1))
    assert found.assessment.margin.minimal_margin_mm is None


def test_landmarks_pair_by_label_or_come_from_a_table(tmp_path):
    points = np.array([[1.0, 2, 3], [4, 5, 6]])
    write_markups(tmp_path / "a.mrk.json", [Markup("Fiducial", points, ("fémur", "vessel"))])
    write_markups(tmp_path / "b.mrk.json", [Markup("Fiducial", points[::-1] + 1, ("Vessel ", "fe\u0301mur"))])
    (tmp_path / "pairs.csv").write_text(";".join(COLUMNS) + "\n1;2;3;2,0;3;4\n4;5;6;5;6;7\n")
    for read in (
        read_landmark_lists(tmp_path / "a.mrk.json", tmp_path / "b.mrk.json"),
        read_landmark_table(tmp_path / "pairs.csv"),
    ):
        assert read.fixed_ras.tolist() == points.tolist()
        assert read.moving_ras.tolist() == (points + 1).tolist()


def markups_file(folder, **entry):
    (folder / "points.mrk.json").write_text(json.dumps({"markups": [entry]}))
    return folder / "points.mrk.json"


def test_markups_systems_units_and_unplaced_points(tmp_path):
    points = [{"position": [1, 2, 3]}, {"position": [0, 0, 0], "positionStatus": "undefined"}]
    assert read_markups(markups_file(tmp_path, controlPoints=points))[0].points_ras[0].tolist() == [-1, -2, 3]
    path = markups_file(tmp_path, controlPoints=points, coordinateSystem="RAS", coordinateUnits=["cm", "UCUM", "cm"])
    assert read_markups(path)[0].points_ras[0].tolist() == [10, 20, 30]
    with pytest.raises(InputError, match="Landmark 2 is not placed"):
        read_landmark_lists(path, path)


@pytest.mark.parametrize(
    "entry",
    [
        {"controlPoints": [{"position": [1, 2]}]},
        {"controlPoints": [{"position": [1, 2, None]}]},
        {"controlPoints": 3},
        {"coordinateSystem": "IJK"},
        {"coordinateUnits": "inch"},
    ],
)
def test_damaged_markups_are_refused(tmp_path, entry):
    with pytest.raises(InputError, match=r"points\.mrk\.json"):
        read_markups(markups_file(tmp_path, **entry))
