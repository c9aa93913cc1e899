import pytest
from hypothesis import HealthCheck, settings

import cbr
from tests.shared_data import PENGUINS

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def penguins():
    return cbr.CaseBase.in_memory(PENGUINS, solution="species")


@pytest.fixture
def stored(tmp_path):
    """The folder of a case base of penguins."""
    cbr.CaseBase.create(tmp_path / "penguins.cbr", PENGUINS, solution="species").close()
    return tmp_path / "penguins.cbr"
