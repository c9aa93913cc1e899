"""Scores of answers against the truth."""

from collections import Counter
from typing import Any

import numpy as np
from attrs import asdict, field, frozen

from casebase.columns.matrix import Columns, Problems
from casebase.display import html_table
from casebase.errors import InputError
from cbr.evaluation.dialogues import Asked
from cbr.evaluation.ranking import Ranking, ranking_of
from cbr.likeness import Likeness, is_free_text
from cbr.reuse.answers import Answers

_CURVE_POINTS = 10


@frozen
class ClassScores:
    """An unanswered problem counts as wrong. ``confusion[truth][answer]`` counts the cases."""

    accuracy: float
    classes: dict[str, dict[str, float]]  # precision, recall, f1 and cases
    confusion: dict[str, dict[str, int]]

    @property
    def merit(self) -> float:
        """One figure, of which more is better."""
        return self.accuracy

    def __str__(self) -> str:
        return f"accuracy {self.accuracy:.1%}"


@frozen
class NumberScores:
    """Over the answered problems; for dates, in days.

    ``within_interval`` is the share of those with an interval that it held, or None if none had one.
    """

    mae: float
    rmse: float
    within_interval: float | None

    @property
    def merit(self) -> float:
        """One figure, of which more is better."""
        return -self.mae

    def __str__(self) -> str:
        return f"MAE {self.mae:,.5g}"


@frozen
class TextScores:
    """For a solution that is free text. An unanswered problem counts as 0.

    ``likeness`` is the mean similarity of the answer to the truth, and ``accuracy`` the share that are the very same.
    """

    likeness: float
    accuracy: float

    @property
    def merit(self) -> float:
        """One figure, of which more is better."""
        return self.likeness

    def __str__(self) -> str:
        return f"likeness {self.likeness:.3f}"


Scores = ClassScores | NumberScores | TextScores
_MERITS = {ClassScores: "accuracy", NumberScores: "mae", TextScores: "likeness"}


@frozen(kw_only=True, repr=False)
class Report:
    """How well some problems were answered.

    Attributes:
        method: How they were held out.
        retriever: The retriever's name.
        tested: How many problems there were.
        scores: For each solution attribute, its accuracy and confusion, its errors, or its likeness.
        unanswered: How many got no solution.
        abstained: On how many the strategy abstained.
        novel: How many were found novel.
        confidence: The mean, which is near the accuracy when it is well calibrated. None unless the reuser gave it for
            every answer.
        seconds: How long it took.
        curve: For a replay, the accuracy, MAE or likeness over each stretch of arrivals.
        ranking: That of the matches, by the judgements if there are any. Otherwise a match is relevant if it has the
            problem's class, and this is None unless the first solution attribute is one.
        dialogue: How many questions were asked, if the problems were brought out by those.
    """

    method: str
    retriever: str
    tested: int
    scores: dict[str, Scores]
    unanswered: int
    abstained: int
    novel: int
    confidence: float | None
    seconds: float
    curve: list[dict[str, float]] = field(factory=list)
    ranking: Ranking | None = None
    dialogue: Asked | None = None

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}: {value}" for name, value in self._figures().items())
        return f"Report({self.method}, {self.retriever}, {figures})"

    def _repr_html_(self) -> str:
        figures = self._figures()
        tables = [html_table(figures, [list(figures.values())], f"{self.method}, {self.retriever}")]
        for name, scores in self.scores.items():
            if isinstance(scores, ClassScores) and scores.classes:
                rows = [[label, *each.values()] for label, each in scores.classes.items()]
                tables.append(html_table([name, *next(iter(scores.classes.values()))], rows))
        return "".join(tables)

    def _figures(self) -> dict[str, str]:
        figures = {"tested": f"{self.tested:,}"} | {name: str(scores) for name, scores in self.scores.items()}
        if self.confidence is not None:
            figures["mean confidence"] = f"{self.confidence:.1%}"
        if self.dialogue:
            figures["questions"] = f"{self.dialogue.questions:.1f}"
        if self.unanswered:
            figures["unanswered"] = f"{self.unanswered:,}"
        if self.ranking and not self.scores:
            figures["MRR"] = f"{self.ranking.mrr:.3f}"
        return figures

    @property
    def main(self) -> Any:
        """The scores of the first solution attribute."""
        if not self.scores:
            raise InputError("judgements score no solution; see the report's ranking")
        return next(iter(self.scores.values()))

    @property
    def accuracy(self) -> float:
        """The share of right answers, where the first solution attribute is a class."""
        return self.main.accuracy

    @property
    def mae(self) -> float:
        """The mean absolute error, where the first solution attribute is a number."""
        return self.main.mae

    def to_json(self) -> dict[str, Any]:
        """The report as plain JSON data."""
        return asdict(self)


def score_answers(
    columns: Columns, truth: Problems, answers: Answers, method: str, retriever: str, seconds: float
) -> Report:
    """Compare ``answers`` with the ``truth``, both in the terms of ``columns``. The rest is for the report."""
    positions = columns.schema.solution_positions
    likenesses = {column: Likeness(columns, column) for column in positions if is_free_text(columns, column)}

    def scores(place: int, rows: Any) -> Scores:
        column, known = positions[place], truth.take(rows)
        given = ~np.isnan(known.values[:, column])
        wanted, got = known.values[given, column], answers.values[rows, place][given]
        if column in likenesses:
            alike = likenesses[column].between(wanted, got[:, None], known.unseen.get(column, ()))
            return TextScores(_mean(alike), _mean(wanted == got))
        if columns.coded[column]:
            return _class_scores(columns, column, known, wanted, got)
        unit = columns.schema.attributes[column].kind.unit
        errors, (low, high) = (got - wanted)[~np.isnan(got)] / unit, answers.intervals[rows, place][given].T
        held = ((low <= wanted) & (wanted <= high))[~np.isnan(low)]
        return NumberScores(
            _mean(np.abs(errors)), _mean(errors**2) ** 0.5, _mean(held) if len(held) else None
        )

    tested = len(truth.values)
    stretches = np.array_split(np.arange(tested), min(_CURVE_POINTS, tested)) if method == "replay" else []
    is_a_class = columns.coded[positions[0]] and positions[0] not in likenesses
    points = [(int(rows[-1]) + 1, scores(0, rows)) for rows in stretches]
    return Report(
        method=method,
        retriever=retriever,
        tested=tested,
        scores={
            columns.schema.names[column]: scores(place, slice(None)) for place, column in enumerate(positions)
        },
        unanswered=int(np.isnan(answers.values).all(axis=1).sum()),
        abstained=int(answers.abstained.sum()),
        novel=int(answers.novel.sum()),
        confidence=None if np.isnan(answers.confidence).any() else _mean(answers.confidence),
        seconds=seconds,
        curve=[{"cases": cases, _MERITS[type(own)]: abs(own.merit)} for cases, own in points],
        ranking=_by_class(columns, truth, answers.matches, method != "test") if is_a_class else None,
    )


def _by_class(columns: Columns, truth: Problems, matches: np.ndarray, are_stored: bool) -> Ranking:
    """Problems that ``are_stored`` cannot find themselves."""
    column = columns.schema.solution_positions[0]
    wanted = truth.values[:, column]
    relevant = np.append(columns.counts(column) - are_stored, 0)[np.fmax(wanted, -1).astype(np.int64)]
    found = columns.values[matches, column] == wanted[:, None]
    return ranking_of(found * 1.0, (np.arange(matches.shape[1]) < relevant[:, None]) * 1.0)


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else float("nan")


def _class_scores(
    columns: Columns, column: int, truth: Problems, wanted: np.ndarray, got: np.ndarray
) -> ClassScores:
    names = {-np.inf: "(no answer)"}
    got = np.where(got >= 0, got, -np.inf)
    for code in np.setdiff1d(np.append(wanted, got), [-np.inf]).tolist():
        names[code] = str(columns.value(column, code, truth.unseen))
    confusion: dict[str, Counter[str]] = {}
    answered: Counter[str] = Counter()
    for (true, answer), count in sorted(Counter(zip(wanted.tolist(), got.tolist(), strict=True)).items()):
        confusion.setdefault(names[true], Counter())[names[answer]] += count
        answered[names[answer]] += count
    classes = {}
    for name, row in sorted(confusion.items()):
        right, cases = row[name], row.total()
        classes[name] = {
            "precision": right / max(answered[name], 1),
            "recall": right / cases,
            "f1": 2 * right / (cases + answered[name]),
            "cases": cases,
        }
    return ClassScores(_mean(wanted == got), classes, {name: dict(confusion[name]) for name in classes})
