"""Similarity in plain Python, written from the documented formulas and sharing no code with the product."""

import math
import re
import unicodedata
from collections import Counter
from datetime import date, datetime
from fractions import Fraction
from functools import cached_property


def folded(text):
    return unicodedata.normalize("NFKC", text).strip().casefold()


def on_line(value):
    """Dates in days, exactly."""
    if isinstance(value, datetime):
        seconds = value.hour * 3600 + value.minute * 60 + value.second + Fraction(value.microsecond, 10**6)
        return value.toordinal() + seconds / 86400
    return value.toordinal() if isinstance(value, date) else Fraction(float(value))


def curve(spec, difference, spread):
    name, distance = spec.get("measure", "linear"), abs(difference)
    if distance == 0 or name == "any":
        return 1.0
    if name == "linear":
        width = spec.get("range", spread)
        return max(0.0, 1 - distance / width) if width else 0.0
    if name == "threshold":
        return float(distance <= spec["within"])
    if name == "exponential":
        half = spec.get("half", spread / 10)
        return 0.5 ** (distance / half) if half else 0.0
    if name == "sigmoid":
        high, low = (
            1 / (1 + math.exp(min((d - spec["midpoint"]) / spec["width"], 700))) for d in (distance, 0)
        )
        return high / low
    if name == "cyclic":
        turn = distance % spec["period"]
        return 1 - min(turn, spec["period"] - turn) / (spec["period"] / 2)
    if name == "equal":
        return 0.0
    return curve(spec["below" if difference < 0 else "above"], difference, spread)


def levenshtein(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        before, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(before[j] + 1, row[-1] + 1, before[j - 1] + (x != y)))
    return row[-1]


def jaro_winkler(a, b):
    window, used, ours = max(max(len(a), len(b)) // 2 - 1, 0), set(), []
    for i, x in enumerate(a):
        free = [
            j for j in range(max(0, i - window), min(len(b), i + window + 1)) if j not in used and b[j] == x
        ]
        if free:
            used.add(free[0])
            ours.append(x)
    if not ours:
        return 0.0
    swaps = sum(x != b[j] for x, j in zip(ours, sorted(used), strict=True)) // 2
    jaro = (len(ours) / len(a) + len(ours) / len(b) + (len(ours) - swaps) / len(ours)) / 3
    prefix = next(
        (i for i, (x, y) in enumerate(zip(a[:4], b[:4], strict=False)) if x != y), min(len(a), len(b), 4)
    )
    return jaro + prefix * 0.1 * (1 - jaro) if jaro > 0.7 else jaro


def taxonomy(spec, a, b):
    parents = {child: parent for parent, children in spec["tree"].items() for child in children}

    def line(node):
        return [node, *(line(parents[node]) if node in parents else [])]

    if not all(node in parents or node in spec["tree"] for node in (a, b)):
        return 0.0
    shared = line(next(node for node in line(a) if node in line(b)))
    deep_a, deep_b, deep = len(line(a)) - 1, len(line(b)) - 1, len(shared) - 1
    if spec["method"] == "wu-palmer":
        return 2 * deep / (deep_a + deep_b)
    if spec["method"] == "path":
        return 1 - (deep_a + deep_b - 2 * deep) / (2 * max(len(line(node)) - 1 for node in parents))
    return next((spec["weights"][node] for node in shared if node in spec["weights"]), 0.0)


def cosine(a, b):
    lengths = math.hypot(*a) * math.hypot(*b)
    return max(0.0, sum(x * y for x, y in zip(a, b, strict=True)) / lengths) if lengths else 0.0


def words(text):
    return re.findall(r"\w+", folded(text))


def trigrams(text):
    return [f" {word} "[start : start + 3] for word in words(text) for start in range(len(word))]


class Column(list):
    """The values that the cases have."""

    @cached_property
    def holding(self):
        """For each way to take a text apart, how many of the texts have each piece."""
        return {
            pieces: Counter(each for text in self for each in set(pieces(text)))
            for pieces in (words, trigrams)
        }

    @cached_property
    def mean_length(self):
        return sum(len(words(text)) for text in self) / len(self)


def tfidf(a, b, column, pieces):
    ours, theirs = Counter(pieces(a)), Counter(pieces(b))
    idf = {w: math.log((1 + len(column)) / (1 + column.holding[pieces][w])) + 1 for w in ours | theirs}
    return cosine(*([bag[word] * idf[word] for word in idf] for bag in (ours, theirs)))


def bm25(a, b, column):
    theirs, score, most = Counter(words(b)), 0.0, 0.0
    for word in words(a):
        holding = column.holding[words][word]
        idf = math.log(1 + (len(column) - holding + 0.5) / (holding + 0.5))
        if theirs[word]:
            score += (
                idf
                * theirs[word]
                / (theirs[word] + 1.2 * (0.25 + 0.75 * theirs.total() / column.mean_length))
            )
        most += idf
    return score / most if most else 0.0


def kilometres(a, b):
    (p, x), (q, y) = (map(math.radians, place) for place in (a, b))
    return (
        2
        * 6371.0088
        * math.asin(
            math.sqrt(math.sin((p - q) / 2) ** 2 + math.cos(p) * math.cos(q) * math.sin((x - y) / 2) ** 2)
        )
    )


def last_character(query, case):
    return 1.0 if query == case else 0.5 * (str(query)[-1] == str(case)[-1])


def label(spec, a, b, column):
    name = spec.get("measure", "equal")
    if name == "ordered" and {a, b} <= set(spec["order"]):
        size, steps = len(spec["order"]), abs(spec["order"].index(a) - spec["order"].index(b))
        return 1 - min(steps, size - steps) / (size // 2) if spec["cyclic"] else 1 - steps / (size - 1)
    if name == "table":
        mirrored = spec["table"].get(b, {}).get(a, 0.0) if spec["symmetric"] else 0.0
        return spec["table"].get(a, {}).get(b, mirrored)
    if name == "taxonomy":
        return taxonomy(spec, a, b)
    if name == "edit-distance":
        return 1 - levenshtein(a, b) / max(len(a), len(b))
    if name == "jaro-winkler":
        return jaro_winkler(a, b)
    if name in ("tfidf", "ngram"):
        return tfidf(a, b, column, words if name == "tfidf" else trigrams)
    return bm25(a, b, column) if name == "bm25" else 0.0


def local(spec, query, case, column, spread):
    if case is None:
        return spec.get("missing", 0.0)
    if spec.get("measure") == "function":
        return last_character(query, case)
    if query == case:
        return 1.0
    if spec["type"] in ("number", "date"):
        return curve(spec, float(on_line(case) - on_line(query)), spread)
    if spec["type"] == "set":
        whole = query | case if spec["measure"] == "jaccard" else query
        return len(query & case) / len(whole) if whole else 1.0
    if spec["type"] == "place":
        return max(0.0, 1 - kilometres(query, case) / spec["range"])
    if spec["type"] == "vector":
        return cosine(query, case)
    if spec["type"] == "boolean":
        return 0.0
    return 1.0 if folded(query) == folded(case) else label(spec, folded(query), folded(case), column)


def aggregate(name, scores, weights):
    pairs = [(score, weights[key]) for key, score in scores.items()]
    total, most = sum(w for _, w in pairs), max(w for _, w in pairs)
    if name == "mean":
        return sum(s * w for s, w in pairs) / total
    if name == "euclidean":
        return 1 - math.sqrt(sum(w * (1 - s) ** 2 for s, w in pairs) / total)
    if name == "min":
        return min(1 - w / most * (1 - s) for s, w in pairs)
    return max(w / most * s for s, w in pairs)


def score_all(specs, cases, query, weights, aggregation):
    """For each id its similarity and its local similarities."""
    weights = {name: spec.get("weight", 1) for name, spec in specs.items()} | weights
    columns = {
        name: Column(case[name] for case in cases.values() if case.get(name) is not None) for name in query
    }
    spreads = {
        name: float(max(map(on_line, column)) - min(map(on_line, column)))
        if column and specs[name]["type"] in ("number", "date")
        else 0.0
        for name, column in columns.items()
    }
    known, scored = {}, {}
    for case_id, case in cases.items():
        for name, value in query.items():
            if (name, case.get(name)) not in known:
                known[name, case.get(name)] = local(
                    specs[name], value, case.get(name), columns[name], spreads[name]
                )
        scores = {name: known[name, case.get(name)] for name in query}
        scored[case_id] = aggregate(aggregation, scores, weights), scores
    return scored
