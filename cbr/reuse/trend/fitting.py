"""Fit the coefficients of the trend's terms: by robust least squares for a number, by softmax for classes.

Each feature gets a penalty of its own, so that one that tells nothing is drawn to 0. A ``design`` is [case, term],
``owners`` gives each term's feature, and coefficients are [term + 1, output], with the constant last.
"""

import numpy as np

from cbr.reuse.descent import minimise
from cbr.reuse.trend.scale import Scale, scales_for

_ROUNDS = 3
_RARE, _DOUBTERS = 0.1, 3  # a term that rests on under this share of the cases has this many more against it
_NOISY = 0.04  # those count less where the fit is nearly exact
_ODD = 1.5  # beyond this many times the median error, a case pulls no harder
_FIRST_PENALTY, _POOLING = 0.1, 0.1
_CLASS_PENALTY, _CLASS_STEPS = 1.0, 30


def best_scale(design: np.ndarray, numbers: np.ndarray) -> Scale:
    """The scale on which a quick fit to the ``design`` predicts the ``numbers`` best, each left out in turn."""
    scales = scales_for(numbers)
    if len(scales) == 1:
        return scales[0]
    terms = _with_constant(design)
    inverse = _inverse(terms.T @ terms, np.append(np.full(design.shape[1], _FIRST_PENALTY), 0))
    leverages = np.minimum(((terms @ inverse.astype(np.float32)) * terms).sum(axis=1), 0.999)
    errors = []
    for scale in scales:
        places = scale.of(numbers)
        misses = (places - terms @ (inverse @ (places @ terms))) / (1 - leverages)
        errors.append(np.abs(scale.back(places - misses) - numbers))
    worst = np.quantile(errors, 0.98)  # a few wild cases must not choose
    return scales[int(np.minimum(errors, worst).mean(axis=1).argmin())]


def fit_numbers(design: np.ndarray, owners: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """The coefficients of the ``design``, with these ``owners``, that predict the ``numbers``."""
    middle = np.median(numbers)
    unit = np.abs(numbers - middle).mean() or 1.0
    terms, wanted = _with_constant(design), (numbers - middle) / unit
    penalties = np.append(np.full(len(owners), _FIRST_PENALTY), 0)
    doubts = _doubts_of_rare_terms(design)
    penalties[:-1] += doubts
    weights = _weights(wanted / 4, wanted)  # at first only the wildest cases are held back
    for _ in range(_ROUNDS + 1):
        weighted = terms * np.sqrt(weights, dtype=np.float32)[:, None]
        inverse = _inverse(weighted.T @ weighted, penalties)
        coefficients = inverse @ ((weights * wanted).astype(np.float32) @ terms)
        errors = wanted - terms @ coefficients.astype(np.float32)
        weights, freedom = _weights(errors, errors), (1 - penalties * inverse.diagonal())[:-1]
        noise = (weights * errors**2).mean() / max(1 - freedom.sum() / len(wanted), 0.1)
        variances = _variances(owners, coefficients[:-1] ** 2, freedom, pooling=_POOLING)
        penalties[:-1] = np.clip(noise / variances, 1e-6 * len(wanted), 1e5)
        penalties[:-1] += doubts * min(noise / _NOISY, 1)
    coefficients *= unit
    coefficients[-1] += middle
    return coefficients[:, None]


def fit_classes(design: np.ndarray, owners: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The coefficients of the ``design``, with these ``owners``, for ``labels``: [case, class], 1 or 0."""
    terms, classes = _with_constant(design), labels.shape[1]
    products = (terms.T @ terms).astype(float)
    penalties = _class_penalties(products, terms.T @ labels, owners)[:, None]
    # In these coordinates the loss is nearly round, so few steps are needed.
    rounding = np.linalg.inv(np.linalg.cholesky(products * 0.1 / classes + np.diagflat(penalties))).T
    by_class = np.ascontiguousarray(labels.T)  # sums over few classes are quickest down the columns

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = rounding @ point.reshape(-1, classes)
        scores = coefficients.T.astype(np.float32) @ terms.T
        scores -= scores.max(axis=0)
        odds = np.exp(np.maximum(scores, -30))
        totals = odds.sum(axis=0)
        loss = np.log(totals).sum(dtype=float) - (scores * by_class).sum(dtype=float)
        slopes = ((odds / totals - by_class) @ terms).T + penalties * coefficients
        return loss + (penalties * coefficients**2).sum() / 2, (rounding.T @ slopes).ravel()

    found = minimise(objective, np.zeros(terms.shape[1] * classes), _CLASS_STEPS, 0.02 + 5e-5 * len(terms))
    return rounding @ found.reshape(-1, classes)


def _doubts_of_rare_terms(design: np.ndarray) -> np.ndarray:
    """Further penalties. Without them, two odd houses with a pool would set what every pool is worth."""
    squares = design**2
    mass = squares.sum(axis=0) + 1e-30
    typical = (squares**2).sum(axis=0) / mass  # the square of a term, at the cases that it rests on
    return _DOUBTERS * typical * (mass < _RARE * len(design) * typical)


def _class_penalties(products: np.ndarray, sums: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """From a least-squares fit to the labels, which is enough to tell which features matter."""
    ridge = 8.0
    inverse = _inverse(products, np.append(np.full(len(owners), ridge), 0))
    squares, freedom = ((inverse @ sums)[:-1] ** 2).sum(axis=1), 1 - ridge * inverse.diagonal()[:-1]
    relative = _variances(owners, squares, freedom, pooling=1e-3) / _pooled(squares, freedom)
    penalty = _CLASS_PENALTY * (
        2 if sums.shape[1] == 2 else 1
    )  # two classes have two scores for one difference
    return np.append(penalty / (0.05 + relative) ** 0.7, 0.1)


def _variances(owners: np.ndarray, squares: np.ndarray, freedom: np.ndarray, pooling: float) -> np.ndarray:
    """For each term, how large its feature's coefficients seem to be (MacKay's estimate), drawn toward all."""
    own = np.bincount(owners, squares) + pooling * _pooled(squares, freedom)
    return (own / (np.bincount(owners, np.maximum(freedom, 0)) + pooling))[owners]


def _pooled(squares: np.ndarray, freedom: np.ndarray) -> float:
    return float(squares.sum() / max(freedom.sum(), 1e-3)) + 1e-30


def _weights(errors: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Huber's weights for ``errors``, against the size of the ``usual`` ones."""
    sizes = np.abs(usual)
    limit = _ODD * max(np.median(sizes), 0.1 * np.quantile(sizes, 0.9)) or sizes.mean() or 1.0
    return limit / np.maximum(np.abs(errors), limit)


def _with_constant(design: np.ndarray) -> np.ndarray:
    return np.column_stack([design, np.ones(len(design), np.float32)])


def _inverse(products: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    # The products were summed in single precision, and their rounding must not make the matrix singular.
    return np.linalg.inv(products + np.diag(penalties + 1e-6 * products.diagonal() + 1e-9))
