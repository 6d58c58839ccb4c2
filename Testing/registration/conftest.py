import pytest

from thermal_ablation.registration import register
from thermal_ablation.registration.simulate import simulate_visits


@pytest.fixture(scope="session")
def visits():
    return simulate_visits(spacing_mm=2.0)


@pytest.fixture(scope="session")
def coarse_visits():
    return simulate_visits(spacing_mm=3.2)


@pytest.fixture(scope="session")
def registration(visits):
    return register(visits.after, visits.before)
