"""From a clue's text to a likelihood, calibrated on clues that the agent will never meet."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from rsm.investigation.clues import NEUTRAL, ClueSet
from rsm.models import Embedder

MPNET = "sentence-transformers/all-mpnet-base-v2"
BAG_OF_WORDS = "bag-of-words"
# Both were chosen by leaving one out of the built-in calibration clues.
RIDGE, NAME_WEIGHT = 1.0, 2.0
ABOUT = ("This belongs to a {}.", "The everyday life and work of a {}.")
ORDINARY = "An ordinary thing, such as anyone might have."

Features = Callable[[Sequence[str]], np.ndarray]


class Reader(Protocol):
    """Its classes are the profiles, and then `NEUTRAL`.

    `confusion[i, j]` is the chance that a clue of class i is taken for one of class j.
    """

    confusion: np.ndarray

    def __call__(self, text: str) -> np.ndarray:
        """p(text | class) for each class, up to a common factor."""


class CalibratedReader:
    """Ridge regression from features to classes, with each profile's name as a further example.

    Raw scores make poor likelihoods. So each calibration clue is scored as if it had been left out,
    and a scale and a bias for each class are fitted to those scores.
    """

    def __init__(self, clues: ClueSet, features: Features) -> None:
        classes, count = (*clues.profiles, NEUTRAL), len(clues.calibration)
        names = [(form.format(p.lower()), p) for p in clues.profiles for form in ABOUT]
        examples = [(c.text, c.profile) for c in clues.calibration] + names + [(ORDINARY, NEUTRAL)]
        x = features([text for text, _ in examples]).astype(float)
        labels = np.array([classes.index(profile) for _, profile in examples])
        balance = (count / len(classes) / np.bincount(labels[:count]))[labels]
        weights = np.append(balance[:count], np.full(len(examples) - count, NAME_WEIGHT))

        self._features, self._mean = features, x[:count].mean(0)
        x, y = x - self._mean, np.eye(len(classes))[labels] - 1 / len(classes)
        solve = np.linalg.solve(x.T * weights @ x + RIDGE * np.eye(x.shape[1]), x.T * weights)
        self._slopes, leverage = solve @ y, np.einsum("ij,ji->i", x, solve)[:, None]
        left_out = ((x @ self._slopes - leverage * y) / (1 - leverage))[:count]

        def loss(terms: np.ndarray) -> float:
            logs = log_softmax(terms[0] * left_out + terms[1:], axis=1)[
                range(count), labels[:count]
            ]
            return -logs @ balance[:count] + 2 * terms[1:] @ terms[1:] + 0.005 * terms[0] ** 2

        bounds = [(0, None)] + [(None, None)] * len(classes)
        self._scale, *self._bias = minimize(loss, np.eye(len(bounds))[0], bounds=bounds).x
        self.left_out = softmax(self._scale * left_out + self._bias, axis=1)
        counts = np.full((len(classes),) * 2, 1 / len(classes))
        np.add.at(counts, (labels[:count], self.left_out.argmax(1)), 1)
        self.confusion = counts / counts.sum(1, keepdims=True)

    def __call__(self, text: str) -> np.ndarray:
        scores = (self._features([text])[0] - self._mean) @ self._slopes
        return softmax(self._scale * scores + self._bias)


def make_reader(clues: ClueSet, model: str = MPNET) -> CalibratedReader:
    """A reader on a sentence-embedding model, by name or from a folder, or on `bag-of-words`."""
    if model != BAG_OF_WORDS:
        return CalibratedReader(clues, Embedder(model).embed)
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(max_features=3000).fit([clue.text for clue in clues.calibration])
    return CalibratedReader(clues, lambda texts: words.transform(texts).toarray())
