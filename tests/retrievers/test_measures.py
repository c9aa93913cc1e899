import math

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import cbr
from retrievers import measures


def scores(values, query, measure, **types):
    cases = cbr.CaseBase.in_memory([{"x": value} for value in values], types=types)
    matches = cbr.Reasoner(cases, measures={"x": measure}).retrieve({"x": query}, k=len(values))
    return [match.similarity for match in sorted(matches, key=lambda match: match.id)]


def test_a_table_with_no_diagonal_scores_equal_values_one():
    assert scores(["red", "pink", "blue"], "red", cbr.Table({"red": {"pink": 0.8}})) == [1, 0.8, 0]


def test_a_sigmoid_far_away_scores_zero_without_overflow():
    assert scores([0, 1000], 0, cbr.Sigmoid(midpoint=1, width=0.1)) == [1, 0]


def test_a_value_outside_the_taxonomy_affects_only_its_case_and_check_names_it():
    model = cbr.Model(
        '[attributes.make]\nmeasure = "taxonomy"\ntree = { german = ["audi", "bmw"], french = ["renault"] }'
    )
    cases = cbr.CaseBase.in_memory(
        [{"make": make} for make in ("audi", "bmw", "renault", "tatra")], model=model
    )
    assert [match.similarity for match in cbr.Reasoner(cases).retrieve({"make": "audi"})] == [1, 0.5, 0, 0]
    (finding,) = cbr.check(cases)
    assert "'tatra'" in finding.message and finding.ids == (4,)


def test_cheaper_is_fine_and_dearer_is_not():
    assert scores([50, 100, 125, 200], 100, cbr.Asymmetric(above=cbr.Linear(range=50))) == [1, 1, 0.5, 0]


def test_tfidf_equals_scikit_learns():
    texts = [
        "my card has not arrived",
        "card lost, lost for good",
        "how do I top up",
        "top up by card",
        "card",
    ]
    vectorizer = TfidfVectorizer(token_pattern=r"\w+")
    matrix = vectorizer.fit_transform(texts)
    expected = (matrix @ vectorizer.transform(["Lost my card"]).T).toarray().ravel()
    assert scores(texts, "Lost my card", cbr.TfIdf()) == pytest.approx(expected)


def test_bm25_is_the_documented_formula_and_counts_a_repeat_for_less():
    texts = ["card lost", "card card card stolen", "transfer failed"]
    common, rare = math.log(4 / 2.5), math.log(4 / 1.5)
    half = [1.2 * (0.25 + 0.75 * length / (8 / 3)) for length in (2, 4)]
    expected = [(common + rare) / (1 + half[0]), common * 3 / (3 + half[1]), 0]
    assert scores(texts, "lost card", cbr.Bm25()) == pytest.approx([e / (common + rare) for e in expected])


def test_ngram_equals_scikit_learns_and_survives_typing_slips():
    texts = ["password reset needed", "printer jams again", "screen flickers"]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3)).fit(texts)
    expected = (vectorizer.transform(["reset printer"]) @ vectorizer.transform(texts).T).toarray()[0]
    assert scores(texts, "reset printer", cbr.Ngram()) == pytest.approx(expected)
    assert scores(texts, "pasword resett", cbr.TfIdf()) == [0, 0, 0]
    assert scores(texts, "pasword resett", cbr.Ngram())[0] > 0.4


def test_an_embedding_function_sees_each_stored_text_once():
    seen = []

    def embed(texts):
        seen.extend(texts)
        return [[text.count("a"), text.count("b")] for text in texts]

    assert scores(["aa", "ab", "bb", "ab"], "a", cbr.Cosine(embed)) == pytest.approx(
        [1, 0.5**0.5, 0, 0.5**0.5]
    )
    assert seen == ["aa", "ab", "bb", "a"]


def test_the_default_range_of_places_spans_the_cases():
    assert scores([(0, 0), (0, 10), (0, 40)], (0, 0), "great-circle", x="place") == pytest.approx(
        [1, 0.75, 0]
    )


def test_a_functions_mistakes_are_not_turned_into_scores():
    with pytest.raises(cbr.InputError, match="x: the function gave 7"):
        scores(["a"], "b", lambda query, case: 7)
    with pytest.raises(ZeroDivisionError):
        scores(["a"], "b", lambda query, case: 1 / 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[attributes.year]\ntype="number"\nmeasure = "linaer"',
            "attributes.year.measure.*did you mean 'linear'",
        ),
        ('[attributes.year]\ntype="number"\nwieght = 2', "attributes.year.wieght.*did you mean 'weight'"),
        ('[attributes.year]\ntype="number"\nweight = -1', "attributes.year.weight: expected a number from 0"),
        ('[attributes.year]\ntype="number"\nmeasure = "cyclic"', "attributes.year.period is required"),
        (
            '[attributes.year]\ntype="number"\nmeasure = "asymmetric"\nabove = {rang = 1}',
            "attributes.year.above.rang",
        ),
        (
            '[attributes.sex]\ntype="category"\nmeasure = "linear"',
            "unknown category measure 'linear'.*ordered",
        ),
        ('[attributes.sex]\nmeasure = "table"\ntable = {a = {b = 2}}', "attributes.sex.table.a.b"),
        ('[attributes.sex]\nmeasure = "taxonomy"\ntree = {a = ["b"], b = ["a"]}', "its own ancestor"),
        ('[attributes.sex]\nmeasure = "function"\nfunction = "os.system"', "unknown function 'os.system'"),
        ('[attributes.sex]\ntype = "categry"', "attributes.sex.type.*did you mean 'category'"),
        ("[retreive]\nk = 3", "did you mean 'retrieve'"),
        ("[retrieve]\nk = 0", "retrieve.k: expected a whole number"),
        ('[retrieve]\naggregation = "sum"', "retrieve.aggregation.*Allowed: mean"),
        ("[retrievers.sr]\nmin_suport = 2", "retrievers.sr.min_suport.*min_support"),
        ('[adaptation.year]\nmethod = "differences"', "adaptation.year: unknown numeric solution"),
        ('[retain]\npolicy = "capacity"', "retain.capacity is required"),
        ("[attributes", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_model_names_the_key_and_what_is_allowed(text, message):
    with pytest.raises(cbr.ModelError, match=message):
        cases = cbr.CaseBase.in_memory([{"year": 2007, "sex": "a"}], model=cbr.Model(text))
        cbr.Reasoner(cases).solve({"year": 2007})


@pytest.mark.parametrize("measure", measures._BUILT_IN.values())
def test_an_unknown_keyword_is_an_input_error(measure):
    with pytest.raises(cbr.InputError, match="unknown keyword 'rnage'"):
        measure(rnage=1)
