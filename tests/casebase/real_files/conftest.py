"""Files and frames as their owners have them: each is read right, or gets a message that names the cause."""

import pytest

import cbr
from casebase.files.read import read_table


@pytest.fixture
def base(tmp_path):
    """A case base from a file whose lines are parted by " / ", and whose last column is the solution."""

    def make(text, name="data.csv", **options):
        (tmp_path / name).write_text(text.replace(" / ", "\n") + "\n", "utf-8")
        if "solution" not in options:
            options["solution"] = read_table(tmp_path / name, **options).columns[-1].attribute.name
        return cbr.CaseBase.in_memory(tmp_path / name, **options)

    return make
