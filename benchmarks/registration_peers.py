"""Runs one peer, in an environment of its own that has picsl-greedy, antspyx and SimpleITK.

    python registration_peers.py PEER FIXED MOVING FOLDER

Writes FOLDER/field.mha, the whole displacement on the fixed grid, and FOLDER/seconds.txt, the CPU time of the
registration alone.
"""

import sys
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

GREEDY_SMOOTHING = {"greedy": "", "greedy-smooth": "-s 6vox 1vox"}


def greedy(fixed_path: str, moving_path: str, smoothing: str) -> tuple[sitk.Transform, float]:
    from picsl_greedy import Greedy2D, Greedy3D

    images = {"fixed": sitk.ReadImage(fixed_path), "moving": sitk.ReadImage(moving_path)}
    is_flat = images["fixed"].GetDimension() == 2
    tool, common = Greedy2D() if is_flat else Greedy3D(), "-threads 1 -V 0 -i fixed moving -m NCC 2x2x2"
    start = time.process_time()
    tool.execute(f"{common} -a -dof 6 -ia-image-centers -n 100x50x0 -o rigid", **images, rigid=None)
    tool.execute(f"{common} -it rigid -n 100x50x10 {smoothing} -o warp", warp=None)
    seconds = time.process_time() - start
    tool.execute("-threads 1 -V 0 -rf fixed -r warp rigid -rc whole", whole=None)
    return sitk.DisplacementFieldTransform(sitk.Cast(tool["whole"], sitk.sitkVectorFloat64)), seconds


def syn(fixed_path: str, moving_path: str) -> tuple[sitk.Transform, float]:
    import ants

    fixed, moving = ants.image_read(fixed_path), ants.image_read(moving_path)
    start = time.process_time()
    warp, affine = ants.registration(fixed, moving, "SyN")["fwdtransforms"]
    seconds = time.process_time() - start
    field = sitk.DisplacementFieldTransform(sitk.ReadImage(warp, sitk.sitkVectorFloat64))
    return sitk.CompositeTransform([sitk.ReadTransform(affine), field]), seconds


def main(peer: str, fixed_path: str, moving_path: str, folder: str) -> None:
    fixed = sitk.ReadImage(fixed_path)
    is_flat = fixed.GetDepth() == 1
    for path in (fixed_path, moving_path) if is_flat else ():
        sitk.WriteImage(sitk.ReadImage(path)[:, :, 0], path)
    if peer == "syn":
        transform, seconds = syn(fixed_path, moving_path)
    else:
        transform, seconds = greedy(fixed_path, moving_path, GREEDY_SMOOTHING[peer])
    sampler = sitk.TransformToDisplacementFieldFilter()
    sampler.SetReferenceImage(sitk.ReadImage(fixed_path))
    field = sampler.Execute(transform)
    if is_flat:
        vectors = np.pad(sitk.GetArrayFromImage(field), [(0, 0), (0, 0), (0, 1)])
        field = sitk.GetImageFromArray(vectors[None], isVector=True)
        field.CopyInformation(fixed)
    sitk.WriteImage(field, str(Path(folder) / "field.mha"))
    (Path(folder) / "seconds.txt").write_text(str(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
