"""A random case base that changes, and whose matches are checked against the plain-Python reference."""

import random

import pytest
import tomlkit

import cbr
from tests import reference


class World:
    def __init__(self, kinds, aggregation, size, seed):
        self.r = r = random.Random(seed)
        self.specs = {
            f"a{i}": spec | r.choice([{}, {}, {"weight": 2.5}, {"missing": 0.6}])
            for i, (spec, _) in enumerate(kinds)
        }
        self.draws = {f"a{i}": draw for i, (_, draw) in enumerate(kinds)}
        self.aggregation, self.gaps = aggregation, r.choice([0, 0.2])
        model = cbr.Model(
            tomlkit.dumps({"attributes": self.specs | {"y": {"type": "category", "role": "solution"}}})
        )
        self.cases = {case_id: self.case() for case_id in range(1, size + 1)}
        self.base = cbr.CaseBase.in_memory(model=model)
        self.base.add_many(list(self.cases.values()))
        self.reasoners = [
            cbr.Reasoner(self.base, name, aggregation=aggregation) for name in ("cover", "scan")
        ]

    def case(self):
        return {
            n: None if self.r.random() < self.gaps else draw(self.r) for n, draw in self.draws.items()
        } | {"y": self.r.choice("abc")}

    def change(self):
        case, roll = self.case(), self.r.random()
        if roll < 0.5 or not self.cases:
            self.cases[self.base.add(case)] = case
        elif roll < 0.8:
            self.base.remove(gone := self.r.choice(list(self.cases)))
            del self.cases[gone]
        else:
            self.base.update(changed := self.r.choice(list(self.cases)), case)
            self.cases[changed] = case

    def filter(self):
        name = self.r.choice(list(self.specs))
        first, second = self.draws[name](self.r), self.draws[name](self.r)
        options = [({}, lambda case: True)] * 2 + [
            ({"y": ["a", "c"]}, lambda case: case["y"] != "b"),
            ({name: None}, lambda case: case[name] is None),
        ]
        if self.specs[name]["type"] in ("number", "date"):
            low, high = sorted([first, second])
            options.append(
                (
                    {name: cbr.Between(low, high)},
                    lambda case: case[name] is not None and low <= case[name] <= high,
                )
            )
            options.append(
                ({name: {"not": first}}, lambda case: case[name] not in (None, first) or (case[name] is None))
            )
        elif self.specs[name]["type"] == "category":
            options.append(
                ({name: first}, lambda case: reference.folded(case[name] or "") == reference.folded(first))
            )
        return self.r.choice(options)

    def check(self):
        r = self.r
        query = {
            name: self.draws[name](r) for name in r.sample(list(self.specs), r.randint(1, len(self.specs)))
        }
        weights = {name: r.choice([0.1, 3, 40]) for name in query if r.random() < 0.3}
        (where, passes), k, least = self.filter(), r.choice([1, 5, 5, 40, 250]), r.choice([0, 0, 0.4321])
        cover, scan = (
            reasoner.retrieve(query, k, weights=weights, where=where, min_similarity=least)
            for reasoner in self.reasoners
        )
        assert [(m.id, m.similarity) for m in cover] == [(m.id, m.similarity) for m in scan]
        scored = reference.score_all(self.specs, self.cases, query, weights, self.aggregation)
        ranked = sorted(
            (
                (score, i)
                for i, (score, _) in scored.items()
                if passes(self.cases[i]) and score >= least - 1e-12
            ),
            reverse=True,
        )
        assert [m.similarity for m in cover] == pytest.approx([score for score, _ in ranked[:k]], abs=1e-7)
        assert cover == sorted(cover, key=lambda m: (-m.similarity, m.id))
        for match in cover:
            assert 0 <= match.similarity <= 1 and passes(self.cases[match.id])
            assert match.similarity == pytest.approx(scored[match.id][0], abs=1e-7)
            assert match.local == pytest.approx(scored[match.id][1], abs=1e-7)
        if cover:  # no case that ties with the last match has a lower id and was left out
            last, found = cover[-1], {m.id for m in cover}
            assert not [
                i for score, i in ranked if score == scored[last.id][0] and i < last.id and i not in found
            ]

    def run(self, rounds, changes):
        for _ in range(rounds):
            self.check()
            self.check()
            for _ in range(self.r.randint(0, changes)):
                self.change()
