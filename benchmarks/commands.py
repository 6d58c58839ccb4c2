"""Whole commands as users run them, start-up, files and report included, on small, usual and large inputs."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import lumpy_ball

from thermal_ablation.geometry import Grid
from thermal_ablation.io.images import write_volume
from thermal_ablation.thermometry.simulate import simulate_laser

sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
from dicom_files import write_export


def run(title: str, *words: object) -> None:
    before = os.times()
    subprocess.run([sys.executable, "-m", "thermal_ablation", *map(str, words)], check=True, capture_output=True)
    after = os.times()
    print(f"{title}: {sum(after[2:4]) - sum(before[2:4]):.2f} s", flush=True)


def main(folder: Path) -> None:
    run("--help", "--help")
    for demo in ("dose", "iceball", "npv", "mwi"):
        run(f"demo {demo}", "demo", demo, "--out", folder / demo)
    for shape, frame_count in (((1, 128, 128), 30), ((3, 256, 256), 60), ((16, 256, 256), 110)):
        case, export = simulate_laser(7, shape=shape, frame_count=frame_count, frame_s=4), folder / str(shape)
        write_export(export, case.phase, case.magnitude)
        run(f"thermometry, DICOM, {frame_count} x {shape}", "thermometry", export, "--out", folder / "heat")
        run("  then dose", "dose", folder / "heat/temperature.nii.gz", "--out", folder / "lesion")
    for shape in ((20, 128, 128), (60, 320, 320), (240, 512, 512)):
        grid = Grid.regular(shape, (2, 0.8, 0.8))
        for name, radius_mm in (("tumor", 10), ("zone", 17)):
            write_volume(folder / f"{name}.nii.gz", lumpy_ball(grid, radius_mm, 1))
        run(f"margin, {shape}", "margin", folder / "tumor.nii.gz", folder / "zone.nii.gz", "--out", folder / "margin")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
