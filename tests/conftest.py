import inspect
from functools import partialmethod

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import cbr
from tests.shared_data import PENGUINS

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

if "mix_stderr" in inspect.signature(CliRunner).parameters:  # click 8.1 mixes standard error into the output
    CliRunner.__init__ = partialmethod(CliRunner.__init__, mix_stderr=False)


@pytest.fixture
def penguins():
    return cbr.CaseBase.in_memory(PENGUINS, solution="species")


@pytest.fixture
def stored(tmp_path):
    """The folder of a case base of penguins."""
    cbr.CaseBase.create(tmp_path / "penguins.cbr", PENGUINS, solution="species").close()
    return tmp_path / "penguins.cbr"
