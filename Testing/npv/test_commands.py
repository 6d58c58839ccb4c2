import pytest

from thermal_ablation.io.images import read_volume
from thermal_ablation.io.npv.cohort import read_cohort
from thermal_ablation.io.npv.curves import read_curves
from thermal_ablation.io.npv.model_file import write_model
from thermal_ablation.workflows.npv import demo

SHORT = ["--patch-voxels", 8, "--poolings", 1, "--steps-per-epoch", 1, "--epochs", 2, "--workers", 0]


def edited(table, change):
    path = table.with_name("edited.csv")
    path.write_text(change(table.read_text("utf-8-sig")), "utf-8")
    return path


def test_the_demo_writes_a_cohort_and_a_model_that_the_commands_take(command, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "SUBJECTS", 3)
    result = command("demo", "npv", out="demo")
    assert result["model"]["simulated"] and "simulations" in result["answer"]
    assert result["test"]["dice"] > result["baselines"]["dose"]["dice"]
    again = command("npv", "predict", tmp_path / "demo/new_case.csv", "--model", tmp_path / "demo/model.safetensors")
    assert again["subjects"][0]["minimal_margin_mm"] == pytest.approx(result["minimal_margin_mm"])


def test_the_papers_preset_trains_with_flags_on_top(command, cohort_table, tmp_path):
    result = command("npv", "train", cohort_table, "--preset", "paper", "--matrix-voxels", 12, *SHORT)
    assert (result["settings"]["loss"], result["settings"]["epochs"]) == ("bce", 2)
    assert [len(curve) for curve in read_curves(tmp_path / "out/curves.csv").values()] == [2, 2, 2]
    assert "model.safetensors" in result["files"]
    assert any("weak" in warning for warning in result["warnings"])


def test_evaluate_compares_what_the_cohort_allows(command, cohort_table):
    table = edited(cohort_table, lambda text: text.replace("cohort_2/t1w_pre.nrrd", ""))
    flags = ["--compare", "inputs", "augmentations", "--voxel-mm", 4, "--final-epochs", 0, *SHORT]
    result = command("npv", "evaluate", table, *flags)
    assert list(result["comparisons"]["inputs"]["models"]) == ["2"]
    assert len(result["comparisons"]["augmentations"]["tests"]["dice"]["pairs"]) == 3
    assert list(result["baselines"]) == ["dose", "day0_npv", "second_reader"]
    assert any("lack them: t1w_pre" in warning for warning in result["warnings"])


def test_predict_keeps_odd_names_inside_its_folder_and_needs_no_follow_up(command, cohort_table, training, tmp_path):
    def change(text):
        text = (
            text.replace("simulated_1", "../<b>").replace("simulated_2", "=../b>").replace("/npv.nrrd", "/later.nrrd")
        )
        return "\n".join(text.splitlines()[:3])

    write_model(tmp_path / "model.safetensors", training.model)
    result = command("npv", "predict", edited(cohort_table, change), "--model", tmp_path)
    assert [each["subject"] for each in result["subjects"]] == ["../<b>", "=../b>"]
    assert len({each["folder"] for each in result["subjects"]}) == 2
    for each in result["subjects"]:
        npv = read_volume(tmp_path / "out" / each["folder"] / "npv.nii.gz")
        assert npv.array.sum() / 1000 == pytest.approx(each["zone_ml"])
    assert "../<b>" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_spreadsheets_table_is_read(cohort_table, cases):
    table = edited(cohort_table, lambda text: "My cohort\n" + text.replace(",", ";").replace("/", "\\").title().lower())
    assert [case.fingerprints for case in read_cohort(table)] == [case.fingerprints for case in cases[:3]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("max_temperature,", "max_temperatur,", "Name it 'max_temperature'"),
        ("simulated_2", "Simulated_1", "on line 2 too"),
        ("cohort_1/dose.nrrd", "nowhere.nrrd", "line 2, column 'dose'"),
        ("cohort_1/npv.nrrd", "", "simulated_1 has no npv"),
    ],
)
def test_bad_tables_are_refused(refusal, cohort_table, old, new, message):
    assert message in refusal("npv", "train", edited(cohort_table, lambda text: text.replace(old, new)), *SHORT)
