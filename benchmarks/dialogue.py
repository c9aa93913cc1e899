"""Questions and contrasts: how right, how few, and how quick."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import cbr
from benchmarks.common import ACCURACY_SUITE, folds, load, pipeline, predicted, solution_of, timed

SHUFFLES = 10  # of lymphography, whose 148 cases make any one of them noisy


def at_random(reasoner, tested, solution, count):
    """The share that is right after ``count`` questions on average, in a random order."""
    random, names = np.random.default_rng(0), reasoner.cases.schema.problem_names
    problems = [
        {name: row[name] for name in random.permutation(names)[: int(count + random.random())].tolist()}
        for row in tested.to_dicts()
    ]
    answers = [(each.solution or {}).get(solution) for each in reasoner.solve_many(problems)]
    return np.mean([answer == truth for answer, truth in zip(answers, tested[solution], strict=True)])


def by_a_tree(known, tested, solution):
    """A decision tree's accuracy, and the mean number of attributes on a case's path."""
    model = pipeline(DecisionTreeClassifier(criterion="entropy", random_state=0), known, solution)
    names = known.drop(solution).columns
    features = [name.partition("__")[2] for name in model[0].get_feature_names_out()]
    attributes = [max((name for name in names if each.startswith(name)), key=len) for each in features]
    paths = model[-1].decision_path(model[0].transform(tested.drop(solution).to_pandas())).tolil().rows
    lengths = [len({attributes[model[-1].tree_.feature[node]] for node in path[:-1]}) for path in paths]
    return np.mean(predicted(model, tested, solution) == tested[solution].to_numpy()), np.mean(lengths)


def scores(name, seed=0):
    solution, rows, sizes = solution_of(name), [], []
    for known, tested in folds(name, seed):
        reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(known, solution=solution))
        report = cbr.evaluate(reasoner, test=tested, dialogue=True, sample=len(tested))
        asked, attributes = report.dialogue.questions, report.dialogue.attributes
        tree, path = by_a_tree(known, tested, solution)
        whole, random = (
            cbr.evaluate(reasoner, test=tested).accuracy,
            at_random(reasoner, tested, solution, asked),
        )
        shares = [
            report.accuracy,
            report.confidence,
            whole,
            random,
            tree,
            asked / attributes,
            path / attributes,
        ]
        rows.append([*(100 * share for share in shares), asked])
        sizes.append(len(tested))
    return np.average(rows, axis=0, weights=sizes)


def questions():
    yield [
        "table", "right, %", "confidence", "whole query", "as many at random", "tree",
        "attributes asked, %", "on the tree's path", "questions",
    ]  # fmt: skip
    suite = [scores(name) for name in ACCURACY_SUITE]
    for name, row in zip(ACCURACY_SUITE, suite, strict=True):
        yield [name, *(f"{value:.1f}" for value in row)]
    yield ["**mean of the suite**", *(f"**{value:.1f}**" for value in np.mean(suite, axis=0))]
    shuffles = [scores("lymphography", seed) for seed in range(SHUFFLES)]
    yield [
        f"lymphography, mean of {SHUFFLES} shuffles",
        *(f"{value:.1f}" for value in np.mean(shuffles, axis=0)),
    ]
    yield ["mushroom", *(f"{value:.1f}" for value in scores("mushroom"))]


def numbers():
    yield ["500 held-out cases", "MAE", "whole query", "questions", "of", "90% intervals hold, %"]
    for name, solution in (
        ("mycbr_used_cars", "price"),
        ("diamonds", "price"),
        ("ames_housing", "saleprice"),
    ):
        cases = cbr.CaseBase.in_memory(load(name), solution=solution)
        asked, whole = (cbr.evaluate(cases, folds=5, sample=500, dialogue=each) for each in (True, False))
        lengths = asked.dialogue
        yield [
            name,
            asked.mae,
            whole.mae,
            lengths.questions,
            lengths.attributes,
            100 * asked.main.within_interval,
        ]


def in_ms(seconds):
    return [
        1000 * float(figure) for figure in (np.median(seconds), np.mean(seconds), np.quantile(seconds, 0.95))
    ]


def speed():
    yield ["200 held-out cases", "call", "median, ms", "mean", "95th percentile", "found, %", "changes"]
    for name, size in (("covtype", 100_000), ("adult", 40_000), ("penguins", 130)):
        frame, solution = load(name), solution_of(name)
        reasoner = cbr.Reasoner(cbr.CaseBase.in_memory(frame[:size], solution=solution))
        rows, label = frame[-200:].drop(solution).to_dicts(), f"{name}, {size:,}"
        reasoner.warm_up()
        times = []
        for row in rows:
            problem, asked = {}, True
            while asked:
                seconds, asked = timed(lambda: reasoner.questions(problem))
                times.append(seconds)
                problem |= {each.attribute: row[each.attribute] for each in asked[:1]}
        yield [label, "`questions`", *in_ms(times), "", ""]
        times = []
        for row in frame[size : size + 10].to_dicts():
            reasoner.retain(row)
            times.append(timed(lambda: reasoner.questions({}))[0])
        yield [label, "the first, after a retain", *in_ms(times), "", ""]
        times, found = zip(*(timed(lambda: reasoner.contrast(row)) for row in rows), strict=True)
        changes = [len(each.changes) for each in found if each]
        yield [label, "`contrast`", *in_ms(times), 100 * len(changes) / len(rows), float(np.mean(changes))]


TABLES = [questions, numbers, speed]
