"""A model may be given as a mapping, wherever one is taken."""

import tomllib
from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cbr
from casebase.schema.mappings import to_toml

ROWS = [{"grade": grade, "price": 10 * grade} for grade in (1, 2, 3)]
MODEL = {
    "attributes": {"price": {"type": "number", "role": "solution", "weight": 2}},
    "retain": {"capacity": 10},
}


def settings_of(**settings):
    return cbr.Model({"attributes": {"grade": settings}}).schema["grade"].settings


def test_a_mapping_says_what_the_file_would(tmp_path):
    cbr.CaseBase.create(tmp_path / "base", ROWS, model=MODEL).close()
    changed = cbr.CaseBase.in_memory(ROWS)
    changed.set_model(MODEL)
    with cbr.CaseBase.open(tmp_path / "base") as stored:
        models = [stored.model, cbr.CaseBase.in_memory(ROWS, model=MODEL).model, changed.model]
    for model in [*models, cbr.Model(MODEL)]:
        assert model.schema["price"] == cbr.Attribute("price", "number", "solution", {"weight": 2})
        assert model.section("retain") == {"capacity": 10}
    assert models[0].schema["grade"].type == "number"


def test_an_empty_mapping_is_the_default_model():
    assert cbr.Model({}) == cbr.Model()
    assert cbr.Model({"attributes": {"grade": {}}}).schema.names == ["grade"]


def test_python_and_numpy_values_become_those_of_toml():
    settings = settings_of(
        order=("low", np.str_("high")),
        tree={np.int64(1): {10, 9, "x"}, False: np.array([1, 2]), "days": frozenset({date(2024, 3, 31)})},
        weight=np.float32(0.5),
        cyclic=np.True_,
    )
    assert settings == {
        "order": ["low", "high"],
        "tree": {"1": [9, 10, "x"], "false": [1, 2], "days": [date(2024, 3, 31)]},
        "weight": 0.5,
        "cyclic": True,
    }
    assert settings["cyclic"] is True


def test_integer_keys_name_class_codes():
    model = {"attributes": {"grade": {"type": "code", "measure": "table", "table": {1: {3: 0.75}}}}}
    matches = cbr.Reasoner(cbr.CaseBase.in_memory(ROWS, model=model)).retrieve({"grade": 1}, k=2)
    assert [(match.id, match.similarity) for match in matches] == [(1, 1), (3, 0.75)]


_SCALARS = st.text() | st.integers() | st.booleans() | st.floats(allow_nan=False) | st.dates()
_VALUES = st.recursive(_SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


@given(st.dictionaries(st.text(), _VALUES))
def test_the_text_reads_back_as_the_mapping(tables):
    assert tomllib.loads(to_toml(tables)) == tables


@pytest.mark.parametrize(
    "value",
    [None, [1, None], len, b"x", 1j, 10**5000, "\ud800", np.datetime64("NaT", "D"), {(1, 2): 0.5}, {None: 1}],
    ids=lambda value: type(value).__name__,
)
def test_what_toml_cannot_hold_is_refused_by_its_key(value):
    with pytest.raises(cbr.ModelError, match=r"^attributes\.grade\.table: ") as raised:
        settings_of(table=value)
    assert raised.value.field == "attributes.grade.table"


def test_keys_that_toml_would_not_tell_apart_are_refused():
    with pytest.raises(cbr.ModelError, match=r"attributes\.grade\.table\.1: this key is given twice"):
        settings_of(table={1: 0.5, "1": 0.25})


def test_a_taxonomy_may_be_deep_but_not_endless():
    tree = ["leaf"]
    for level in range(90):
        tree = {f"n{level}": tree}
    assert settings_of(tree=tree) == {"tree": tree}
    tree["again"] = tree
    with pytest.raises(cbr.ModelError, match=r"attributes\.grade\.tree: nested deeper"):
        settings_of(tree=tree)


@pytest.mark.parametrize("model", [["attributes"], [], 5, 0, b"model.toml", np.zeros(2)], ids=repr)
def test_a_model_of_another_type_is_refused(model, tmp_path):
    for call in (
        lambda: cbr.CaseBase.in_memory(ROWS, model=model),
        lambda: cbr.CaseBase.create(tmp_path / "base", ROWS, model=model),
        lambda: cbr.CaseBase.in_memory(ROWS).set_model(model),
        lambda: cbr.Model(model),
    ):
        with pytest.raises(cbr.InputError, match=r"^model: expected") as raised:
            call()
        assert raised.value.field == "model"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", [None, ""])
def test_set_model_does_not_take_nothing_for_the_default(model):
    with pytest.raises(cbr.InputError):
        cbr.CaseBase.in_memory(ROWS).set_model(model)


@pytest.mark.parametrize("text", ["[retrieve]\nk = 1", "retrieve.k = 1", "[retrieve]", "# long\n" * 2000])
def test_toml_text_in_place_of_a_path_is_explained(text):
    with pytest.raises(cbr.ModelError, match=r"not the text of one.*cbr\.Model\(text\)"):
        cbr.CaseBase.in_memory(ROWS, model=text)


def test_a_path_may_look_like_toml(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k=1").write_text("[retrieve]\nk = 1")
    assert cbr.CaseBase.in_memory(ROWS, model="k=1").model.section("retrieve") == {"k": 1}
    with pytest.raises(cbr.InputError, match="cannot read"):
        cbr.CaseBase.in_memory(ROWS, model="k=2/model.toml")
