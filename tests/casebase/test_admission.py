"""What is wrong is refused when it enters, and not found out by a later query."""

import pytest
import tinydb

import cbr

VECTORS = [{"v": [1, 0, n], "y": "ab"[n % 2]} for n in range(4)]
PENGUIN = {"bill_length_mm": 44, "island": "Dream", "species": "King"}


@pytest.mark.parametrize(
    "enter",
    [
        lambda cases: cbr.Reasoner(cases).retain({"v": [1, 2], "y": "a"}),
        lambda cases: cases.update(1, {"v": [1, 2]}),
        lambda cases: cases.add_many([{"v": [1, 2, 3]}, {"v": [1, 2]}]),
        lambda cases: cbr.merge(cases, cbr.CaseBase.in_memory([{"v": [1, 2]}])),
        lambda cases: cbr.CaseBase.in_memory([*VECTORS, {"v": [1, 2]}], types={"v": "vector"}),
    ],
)
def test_a_vector_of_another_length_is_refused(enter):
    cases = cbr.CaseBase.in_memory(VECTORS, solution="y")
    with pytest.raises(cbr.InputError, match="v: expected a vector of 3 numbers like the others, got 2"):
        enter(cases)
    assert len(cases) == 4 and cbr.Reasoner(cases).retrieve({"v": [1, 0, 2]})[0].id == 3


def test_vectors_may_change_length_once_the_old_ones_are_gone():
    cases = cbr.CaseBase.in_memory(VECTORS, solution="y")
    reasoner = cbr.Reasoner(cases)
    reasoner.warm_up()
    cases.remove(cases.ids())
    assert reasoner.retain({"v": [1, 2], "y": "c"}) == reasoner.retrieve({"v": [2, 4]})[0].id
    with pytest.raises(cbr.InputError, match="vector of 2 numbers"):
        cases.restore()
    with pytest.raises(cbr.InputError, match="one length"):
        reasoner.retrieve({"v": [1, 2, 3]})


def test_a_stored_vector_of_another_length_affects_only_its_own_case(tmp_path):
    cbr.CaseBase.create(tmp_path / "b", VECTORS, solution="y").close()
    with tinydb.TinyDB(tmp_path / "b" / "cases.json") as database:
        database.table("cases").insert({"v": [1, 0], "y": "a"})
    reasoner = cbr.Reasoner(cbr.CaseBase.open(tmp_path / "b"))
    matches = reasoner.retrieve({"v": [2, 0, 0]})
    assert (matches[0].id, matches[0].similarity, matches[-1].id, matches[-1].similarity) == (1, 1, 5, 0)
    assert [finding.ids for finding in cbr.check(reasoner.cases)] == [(), (5,)]  # the edit, and the vector
    assert reasoner.retain({"v": [7, 7, 7], "y": "b"}) == 6


def test_a_type_that_stored_values_do_not_fit_is_refused(penguins):
    with pytest.raises(cbr.InputError, match="case 1, island"):
        penguins.set_model(penguins.model.with_attributes([cbr.Attribute("island", "date")]))
    lists = cbr.CaseBase.in_memory([{"v": "1;2"}, {"v": "1;2;3"}], types={"v": "category"})
    with pytest.raises(cbr.InputError, match="vector of 2 numbers"):
        cbr.retype_attribute(lists, "v", "vector")


@pytest.mark.parametrize("saved_so_far", [0, 100])
def test_nothing_is_written_or_answered_while_the_model_file_is_half_saved(stored, saved_so_far):
    reasoner, path = cbr.Reasoner(cbr.CaseBase.open(stored)), stored / "model.toml"
    text = path.read_text()
    path.write_text(text[:saved_so_far])
    for call in (
        reasoner.retain,
        reasoner.solve,
        reasoner.cases.add,
        lambda row: reasoner.cases.add_many([row]),
    ):
        with pytest.raises(cbr.ModelError, match="species.*being saved"):
            call(PENGUIN)
    assert path.read_text() == text[:saved_so_far] and cbr.check(reasoner.cases)[0].level == "error"
    path.write_text(text)
    assert reasoner.retain(PENGUIN) == 345


def test_an_empty_model_file_is_not_overwritten_by_a_first_case(tmp_path):
    cases = cbr.CaseBase.create(tmp_path / "b", solution="species")
    (tmp_path / "b" / "model.toml").write_text("")
    with pytest.raises(cbr.ModelError, match="is empty"):
        cbr.Reasoner(cases).retain(PENGUIN)


def test_a_model_saved_from_before_a_rename_is_named_and_takes_no_case(stored):
    cases, before = cbr.CaseBase.open(stored), (stored / "model.toml").read_text()
    cbr.rename_attribute(cases, "island", "home")
    (stored / "model.toml").write_text(before)
    assert "values for home," in cbr.check(cases)[0].message
    with pytest.raises(cbr.ModelError, match="values for home,"):
        cases.add(PENGUIN)


def test_an_attribute_that_was_deleted_from_the_model_is_named_and_stops_nothing(stored):
    path = stored / "model.toml"
    path.write_text(path.read_text().split("[attributes.year]")[0])
    cases = cbr.CaseBase.open(stored)
    assert [(f.level, "values for year," in f.message) for f in cbr.check(cases)] == [("warning", True)]
    assert cases.add(PENGUIN) == 345


def test_an_edit_to_the_model_during_a_transaction_stands(stored):
    cases, path = cbr.CaseBase.open(stored), stored / "model.toml"
    with cases.transaction():
        cases.remove(1, purge=True)
        path.write_text(path.read_text() + "\n[retrieve]\nk = 2\n")
    assert cases.model.section("retrieve") == {"k": 2} and "k = 2" in path.read_text()


@pytest.mark.parametrize(
    "write",
    [
        lambda cases: cases.update(1, {}, year=2010),
        lambda cases: cases.update(1, {}, confirmed="yesterday"),
        lambda cases: cases.add(PENGUIN, cbr.History(proposed=["Adelie"])),
        lambda cases: cases.remove(1, reason=object()),
        lambda cases: cases.remove(True),
    ],
)
def test_a_misplaced_keyword_or_a_bad_history_is_refused(penguins, write):
    with pytest.raises(cbr.CbrError):
        write(penguins)
    assert penguins[1].history == cbr.History() and len(penguins) == 344


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[attributes.x.tree" + ".a" * 3000 + "]", "nested deeper"),
        ("[attributes.x]\ntree" + '."a"' * 1_000_000 + " = 1", "nested deeper"),
        ("[attributes.x]\norder = " + "[" * 3000 + "]" * 3000, "nested deeper"),
        ("[attributes.x" + ".a" * 100 + "]\nb" + ".b" * 100 + " = 1", "nested deeper"),
        ("[retrieve]\nk = " + "9" * 5000, "thousands of digits"),
    ],
    ids=["header", "key", "list", "header and key", "number"],
)
def test_a_model_past_the_limits_is_refused(text, message):
    with pytest.raises(cbr.ModelError, match=message):
        cbr.Model(text)


def test_a_deeply_nested_filter_or_a_huge_number_is_refused(penguins):
    nested = 1
    for _ in range(3000):
        nested = {"not": nested}
    for where in ({"year": nested}, {"year": 10**5000}, {"island": 10**5000}, [nested]):
        with pytest.raises(cbr.InputError):
            penguins.ids(where)
