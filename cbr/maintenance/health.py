"""Find what is wrong with a case base: in its files, its model, and its cases."""

import difflib
from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import asdict, frozen

from casebase.admission import hidden_columns, hidden_message, require_a_fitting_model
from casebase.base import CaseBase
from casebase.columns.matrix import Columns
from casebase.errors import InputError, ModelError, counted, shown
from casebase.keywords import checks_keywords
from casebase.schema.attributes import Attribute
from casebase.strays import usual_values
from cbr.configuration import Choices, Configuration
from cbr.maintenance.dedupe import equal_groups
from cbr.reuse.constraints import Constraint
from cbr.reuse.experience import Experience
from retrievers.measures import Linear
from retrievers.measures.base import ValueMeasure
from retrievers.similarity import Local, load_models
from retrievers.space import Space

_LISTED, _STRAYS_SHOWN = 20, 5
_FAR = 5  # an outlier lies this many times the usual span beyond it


@frozen
class Finding:
    """An ``error`` keeps the case base from working; a ``warning`` may make its answers worse."""

    level: str
    kind: str
    message: str
    ids: tuple[int, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """The finding as plain JSON data."""
        return asdict(self)


@checks_keywords
def check(cases: CaseBase) -> list[Finding]:
    """Read all of ``cases`` afresh, and list what is wrong. It changes nothing."""
    findings = [Finding("warning", "store", message) for message in cases.verify()]
    contents = cases.contents()
    if hidden := hidden_columns(contents):
        try:
            require_a_fitting_model(contents)
        except ModelError:
            return [*findings, Finding("error", "model", hidden_message(hidden))]
        findings.append(Finding("warning", "model", hidden_message(hidden)))
    try:
        copy = cases.fork(reread=True)
    except InputError as error:
        return [*findings, Finding("error", "value", str(error))]
    model, columns = copy.model, copy.columns()
    try:
        configuration = Configuration(model, Choices())
        Experience(Space(columns, configuration.similarity), configuration.blend)
        load_models(configuration.similarity)
    except InputError as error:
        return [*findings, Finding("error", "model", str(error))]
    ids = columns.ids()
    findings += [*_repeats(columns, ids), *_shared_keys(columns, ids)]
    for part in configuration.similarity.parts:
        strays = list(_strays(columns, ids, part.attribute, flattening=part.measure == Linear()))
        findings += [
            *(strays or _outliers(columns, ids, part)),
            *_strangers(columns, ids, part),
            *_odd_vectors(columns, ids, part),
        ]
    for attribute in columns.schema.solution:
        findings += _strays(columns, ids, attribute, flattening=False)
        if len(unsolved := ids[np.isnan(columns.values[ids, columns.schema.position(attribute.name)])]):
            findings.append(_warning("unsolved", f"no value for {attribute.name}", unsolved))
    for name, constraint in configuration.blend.constraints.items():
        findings += _absent_classes(columns, columns.schema[name], constraint)
    return findings


def _warning(kind: str, message: str, ids: np.ndarray) -> Finding:
    return Finding("warning", kind, f"{counted(len(ids))}: {message}", tuple(ids[:_LISTED].tolist()))


def _shared_keys(columns: Columns, ids: np.ndarray) -> Iterator[Finding]:
    """An edit by hand, of the cases or of the model, is not checked as it is made."""
    if key := columns.schema.key:
        ids = ids[~np.isnan(columns.values[ids, columns.schema.position(key.name)])]
        groups = equal_groups(columns, ids, [key])
        if len(sharing := ids[np.bincount(groups)[groups] > 1]):
            yield _warning("key", f"the same {key.name} as another case, though that is the key", sharing)


def _repeats(columns: Columns, ids: np.ndarray) -> Iterator[Finding]:
    problems = equal_groups(columns, ids, columns.schema.problem)
    firsts = np.unique(
        equal_groups(columns, ids, columns.schema.problem + columns.schema.solution), return_index=True
    )[1]
    if len(firsts) < len(ids):
        yield _warning(
            "duplicate",
            "the same as an earlier case; cbr maintain dedupe retires them",
            np.delete(ids, firsts),
        )
    clashing = np.flatnonzero(np.bincount(problems[firsts])[problems] > 1)
    if len(clashing):
        yield _warning(
            "conflict",
            "identical problems with different solutions",
            ids[clashing][np.argsort(problems[clashing], kind="stable")],
        )


def _absent_classes(columns: Columns, attribute: Attribute, constraint: Constraint) -> Iterator[Finding]:
    """The classes that are allowed though no case has them. Before the first solved case that says nothing."""
    if constraint.allowed is None or attribute.is_open:
        return
    position = columns.schema.position(attribute.name)
    classes = [columns.value(position, code) for code in np.flatnonzero(columns.counts(position)).tolist()]
    if not classes:
        return
    present = {attribute.compared(each) for each in classes}
    by_spelling = {str(each).casefold(): each for each in classes}
    for allowed in constraint.allowed:
        if attribute.compared(attribute.parse(allowed)) in present:
            continue
        message = f"constraints.{attribute.name}.allowed lists {shown(allowed)}, which no case has"
        if close := difflib.get_close_matches(str(allowed).casefold(), by_spelling, n=1):
            message += f"; did you mean {shown(by_spelling[close[0]])}?"
        yield Finding("warning", "constraint", message)


def _strays(columns: Columns, ids: np.ndarray, attribute: Attribute, flattening: bool) -> Iterator[Finding]:
    """``flattening`` says whether the attribute is compared over the range of all its values."""
    position = columns.schema.position(attribute.name)
    cells = columns.values[ids, position]
    usual = usual_values(cells) if attribute.numeric else None
    if usual is None:
        return
    strays = usual.excludes(cells)
    values = [str(columns.value(position, cell)) for cell in np.unique(cells[strays])]
    listed = ", ".join(values[:_STRAYS_SHOWN]) + (", ..." if len(values) > _STRAYS_SHOWN else "")
    low, high = (columns.value(position, end) for end in usual)
    message = (
        f"{attribute.name} has a stray value ({listed}), far from the usual {low} to {high}; "
        "if it is wrong, mend it with cbr edit, or cbr remove the case"
    )
    if flattening:
        message += (
            f". It flattens the other differences until model.toml has range = {usual.range_for(attribute)}"
        )
    yield _warning("outlier", message, ids[strays])


def _outliers(columns: Columns, ids: np.ndarray, part: Local) -> Iterator[Finding]:
    values = columns.values[ids, part.column]
    if part.measure != Linear() or (~np.isnan(values)).sum() < 10:
        return
    low, high = np.nanquantile(values, 0.02, method="higher"), np.nanquantile(values, 0.98, method="lower")
    far = (values < low - _FAR * (high - low)) | (values > high + _FAR * (high - low))
    if high > low and far.any():
        usual = " to ".join(str(columns.value(part.column, end)) for end in (low, high))
        yield _warning(
            "outlier",
            f"{part.attribute.name} is far from the usual {usual}, which flattens its range; "
            "mend them, set range in model.toml, or run cbr tune",
            ids[far],
        )


def _odd_vectors(columns: Columns, ids: np.ndarray, part: Local) -> Iterator[Finding]:
    if not part.attribute.kind.uniform:
        return
    ids = ids[~np.isnan(columns.values[ids, part.column])]
    lengths = np.array(
        [len(columns.value(part.column, code)) for code in columns.values[ids, part.column]], int
    )
    usual = np.bincount(lengths, minlength=1).argmax()
    if (lengths != usual).any():
        message = f"{part.attribute.name} does not have {usual} numbers like the others, and so scores 0"
        yield _warning("vector", message, ids[lengths != usual])


def _strangers(columns: Columns, ids: np.ndarray, part: Local) -> Iterator[Finding]:
    if not isinstance(part.measure, ValueMeasure) or part.attribute.numeric:
        return
    values = columns.values[ids, part.column]
    keys = columns.vocabularies[part.column].keys
    codes = [
        code
        for code in np.unique(values[~np.isnan(values)]).tolist()
        if not part.measure.knows(keys[int(code)])
    ]
    if codes:
        listed = ", ".join(shown(columns.value(part.column, code)) for code in codes[:_LISTED])
        yield _warning(
            "unknown value",
            f"the measure of {part.attribute.name} does not list {listed}",
            ids[np.isin(values, codes)],
        )
