import numpy as np
import pytest

from thermal_ablation.microwave.model import Model
from thermal_ablation.microwave.patient import Conditions, Patient
from thermal_ablation.microwave.phantom import neck_phantom
from thermal_ablation.microwave.settings import SetupSettings
from thermal_ablation.microwave.thermometer import Thermometer


@pytest.fixture(scope="session")
def coarse_neck():
    """Five times as quick as the paper's set-up."""
    return neck_phantom(SetupSettings(frequencies_ghz=(0.9, 1.1, 1.3), cell_mm=3.0))


@pytest.fixture(scope="session")
def coarse_fields(coarse_neck):
    return Model.planned(coarse_neck).solve(tolerance=1e-8)


@pytest.fixture(scope="session")
def neck():
    return neck_phantom()


@pytest.fixture(scope="session")
def calibrated(neck):
    patient = Patient(neck, Conditions(cables=True), np.random.default_rng(0))
    return patient, Thermometer(neck, patient.baseline())


@pytest.fixture
def patient(calibrated):
    """One patient for all tests, with random numbers that do not depend on their order."""
    calibrated[0].random = np.random.default_rng(1)
    return calibrated[0]


@pytest.fixture
def thermometer(calibrated):
    return calibrated[1]
