"""Public data sets, which are not part of the repository. Tests that need one skip without it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("CBR_DATA", ROOT.parent / "shared" / "data"))
PENGUINS = ROOT / "examples" / "penguins.csv"


def data_file(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in CBR_DATA")
    return DATA / name
