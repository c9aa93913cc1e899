"""Give a new text attribute a weight at which the other attributes cannot bury it, nor it them.

Two texts on one topic differ in similarity by a tenth or so, where any category adds or takes a whole point. So a text
needs several times the weight of all the rest, unless a quick trial of nearest cases shows that it says little.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from casebase.arrays import spread
from casebase.files.table import Column, SourceTable
from casebase.progress import notices
from casebase.schema.model import FOR_TEXT, Model, section_at
from casebase.schema.words import SENTENCE_WORDS, have_words, words_of

# Of the other attributes' weight together. With 0, a text keeps the weight 1.
_MULTIPLES = (16, 4, 1, 0.25, 0)
_UNTRIED = 4  # the multiple where a trial can tell nothing
_CASES, _LEAST_CASES, _NEIGHBOURS, _MOST_COLUMNS = 1000, 20, 3, 60
_CHARACTERS = 2000


def with_text_weights(model: Model, table: SourceTable, new: Collection[str]) -> Model:
    """``model`` with a weight for each text of the ``table`` that is ``new``, unless it gives any weight already."""
    schema, columns = model.schema, {column.attribute.name: column for column in table.columns}
    texts = [
        attribute.name for attribute in schema.problem if attribute.type == "text" and attribute.name in new
    ]
    others = [attribute for attribute in schema.problem if attribute.type != "text"]
    if not (texts and others) or any("weight" in attribute.settings for attribute in schema.problem):
        return model
    rows = spread(np.arange(table.rows), _CASES)
    solution = columns.get(schema.solution[0].name) if schema.solution else None
    compared = [columns[a.name].take(rows) for a in others[:_MOST_COLUMNS] if a.name in columns]
    weights = {}
    for name in texts:
        # A few words may be a name, so only a trial can give them more weight.
        sample = [value for value in columns[name].take(rows).tolist() if value] if name in columns else []
        untried = _UNTRIED if have_words(sample, SENTENCE_WORDS) else 0
        multiple: float = untried
        if solution is not None and compared and len(rows) >= _LEAST_CASES:
            multiple = _best_multiple(columns[name].take(rows), compared, solution.take(rows), untried)
        if (weight := round(multiple * len(others))) > 1:
            weights[name] = weight
            notices.warning(
                f"{name} is free text. It gets weight = {weight}, so that the other attributes do not bury it."
            )

    def edit(document: Any) -> None:
        import tomlkit

        for name, weight in weights.items():
            section_at(document, "attributes", name)["weight"] = tomlkit.item(weight).comment(FOR_TEXT)

    return model.edited(edit) if weights else model


def _best_multiple(text: Column, others: Sequence[Column], solution: Column, untried: float) -> float:
    """The greatest multiple whose nearest cases agree with the solutions about as well as those of any other."""
    by_text, agreement = _alike(text), _alike(solution)
    by_others = sum(map(_alike, others)) / len(others) - 1e6 * np.eye(len(by_text), dtype=np.float32)
    merits = []
    for multiple in _MULTIPLES:
        similarities = by_others + max(multiple, 1 / len(others)) * by_text
        nearest = np.argpartition(-similarities, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
        merits.append(np.take_along_axis(agreement, nearest, axis=1).mean(axis=1))
    shortfalls = max(merits, key=np.mean) - np.array(merits)
    is_level = shortfalls.mean(axis=1) <= shortfalls.std(axis=1) / np.sqrt(len(by_text))
    if not untried:  # so the least that does as well
        return _MULTIPLES[np.flatnonzero(is_level)[-1]]
    return untried if is_level.all() else _MULTIPLES[is_level.argmax()]


def _alike(column: Column) -> np.ndarray:
    """[row, row]: a rough similarity of the values of a ``column``. Any type but a text or number goes by equality."""
    attribute, values = column.attribute, column.tolist()
    if attribute.type == "text":
        return _cosines([Counter(words_of((value or "")[:_CHARACTERS])) for value in values])
    if attribute.numeric:
        numbers = np.array([np.nan if value is None else attribute.kind.to_number(value) for value in values])
        known = np.sort(numbers[~np.isnan(numbers)])
        ranks = (np.searchsorted(known, numbers) / max(len(known), 1) + 0 * numbers).astype(np.float32)
        return np.nan_to_num(1 - np.abs(ranks[:, None] - ranks))
    codes: dict[Any, int] = {}
    cells = np.array(
        [np.nan if v is None else codes.setdefault(attribute.compared(v), len(codes)) for v in values]
    )
    return (cells[:, None] == cells).astype(np.float32)


def _cosines(bags: list[Counter[str]]) -> np.ndarray:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.feature_extraction.text import TfidfTransformer

    if not any(bags):
        return np.zeros((len(bags), len(bags)), np.float32)
    vectors = TfidfTransformer().fit_transform(DictVectorizer(dtype=np.float32).fit_transform(bags))
    return np.asarray((vectors @ vectors.T).toarray())
