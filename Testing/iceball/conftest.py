import pytest

from thermal_ablation.iceball.simulation.demo import simulate_demo


@pytest.fixture(scope="session")
def demo():
    return simulate_demo()
