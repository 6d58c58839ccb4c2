import pytest

from thermal_ablation.io.npv.cohort import write_cohort
from thermal_ablation.npv import TrainingSettings
from thermal_ablation.npv.simulate import simulate_cohort
from thermal_ablation.workflows.npv.cluster import ClusterSettings
from thermal_ablation.workflows.npv.train import train


@pytest.fixture(scope="session")
def cases():
    return simulate_cohort(4)


@pytest.fixture(scope="session")
def cohort_table(cases, tmp_path_factory):
    path = tmp_path_factory.mktemp("cohort") / "cohort.csv"
    write_cohort(path, cases[:3])
    return path


@pytest.fixture(scope="session")
def tiny():
    """Too short to learn anything: for tests of what reaches training, and of repeatability."""
    sizes = {"voxel_mm": 4.0, "patch_voxels": 8, "poolings": 1, "batch_size": 2, "steps_per_epoch": 2}
    return TrainingSettings(inputs="4", epochs=2, final_epochs=2, threshold=None, **sizes)


@pytest.fixture(scope="session")
def here():
    return ClusterSettings(workers=0)


@pytest.fixture(scope="session")
def training(cases, here):
    """A model of the first three cases that has learnt something. The fourth is new to it."""
    sizes = {"voxel_mm": 3.0, "patch_voxels": 8, "poolings": 1, "steps_per_epoch": 20}
    return train(cases[:3], TrainingSettings(epochs=2, final_epochs=3, learning_rate=0.02, **sizes), cluster=here)
