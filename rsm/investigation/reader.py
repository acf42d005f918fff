"""From a clue's text to a likelihood, calibrated on clues that the agent will never meet.

A *source* scores each text against each class. A reader weighs its sources by how well they do on
the calibration clues, so one that does not suit these clues counts for nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from rsm.errors import InputError
from rsm.investigation import models
from rsm.investigation.clues import Clue, ClueSet, by_hash
from rsm.models import Embedder, checked_name

MPNET = "sentence-transformers/all-mpnet-base-v2"
BAG_OF_WORDS, COMBINED = "bag-of-words", "combined"
GUESSERS: dict[str, Callable[..., np.ndarray]] = {
    "language": models.completion,
    "entailment": models.entailment,
}
ABOUT = ("This belongs to a {}.", "The everyday life and work of a {}.")
ORDINARY = "An ordinary thing, such as anyone might have."
# These were chosen on the development set and on the built-in calibration clues.
RIDGE, NAME_WEIGHT = 3.0, 2.0
TOTAL_WEIGHT, NEUTRAL_BIAS = 2.0, 0.5  # before any label is seen; the sources share the weight
PRECISIONS = 1.0, 4.0, 0.25  # of the priors on a weight, a profile's bias and the neutral bias
MOST_FITTED = 150  # calibration clues that a slow model reads, or five a class if that is more

# Texts to rows: of features, or of scores for each profile and perhaps for "neutral".
Source = Callable[[Sequence[str]], np.ndarray]


class Reader(Protocol):
    """Its classes are the profiles, and then `NEUTRAL`.

    `confusion[i, j]` is the chance that a clue of class i is taken for one of class j.
    """

    confusion: np.ndarray

    def __call__(self, text: str) -> np.ndarray:
        """p(text | class) for each class, up to a common factor."""


class CalibratedReader:
    """L = softmax(Σ weight × standardised scores + bias), fitted to the calibration clues.

    `fitted` may name some of those, so that a slow source need not read them all.
    Without `labels` it reads only their texts, to standardise the scores, and the weights stay at
    their defaults. `accuracy` is the share of the telling ones that it gives to the right profile,
    and `weights` says what each source counts for.
    """

    def __init__(
        self,
        clues: ClueSet,
        sources: Mapping[str, Source],
        labels: bool = True,
        fitted: Sequence[Clue] = (),
    ) -> None:
        self._sources, self._classes = sources, len(clues.profiles) + 1
        self._read: dict[str, np.ndarray] = {}
        fitted = fitted or clues.calibration
        raw = self._raw([clue.text for clue in fitted])
        self._mean = raw.mean(1, keepdims=True)
        self._spread = (raw - self._mean).std((1, 2), keepdims=True) + 1e-9
        scores = (raw - self._mean) / self._spread
        self.weights = np.full(len(sources), TOTAL_WEIGHT / len(sources))
        self._bias = NEUTRAL_BIAS * np.eye(self._classes)[-1]
        self.accuracy: float | None = None
        known = read = self._combine(scores)  # with no labels, its own guesses stand in for them
        if labels:
            truth = np.array(clues.classes(fitted))
            self._fit(scores, truth)
            known, read = np.eye(self._classes)[truth], self._combine(scores)
            right = read[:, :-1].argmax(1) == truth
            self.accuracy = float(right[truth < len(clues.profiles)].mean())
        counts = known.T @ np.eye(self._classes)[read.argmax(1)] + 1 / self._classes
        self.confusion = counts / counts.sum(1, keepdims=True)

    def __call__(self, text: str) -> np.ndarray:
        if text not in self._read:
            scores = (self._raw([text]) - self._mean) / self._spread
            self._read[text] = self._combine(scores)[0]
        return self._read[text]

    def _raw(self, texts: Sequence[str]) -> np.ndarray:
        """Scores by source, text and class."""
        tables = (source(texts) for source in self._sources.values())
        return np.array([np.pad(t, [(0, 0), (0, self._classes - t.shape[1])]) for t in tables])

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(self.weights, scores, 1) + self._bias, axis=1)

    def _fit(self, scores: np.ndarray, truth: np.ndarray) -> None:
        """The likeliest weights and biases, with a normal prior around their defaults."""
        count, default = len(scores), np.concatenate([self.weights, self._bias])
        precision = np.repeat(PRECISIONS, [count, self._classes - 1, 1])
        wanted, balance = np.eye(self._classes)[truth], _balance(truth)[:, None]

        def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(np.tensordot(terms[:count], scores, 1) + terms[count:], axis=1)
            error, pull = balance * (np.exp(logs) - wanted), precision * (terms - default)
            slope = np.concatenate([np.tensordot(scores, error, 2), error.sum(0)]) + pull
            return -(balance * wanted * logs).sum() + pull @ (terms - default) / 2, slope

        bounds = [(0, None)] * count + [(None, None)] * self._classes
        best = minimize(loss, default, jac=True, bounds=bounds).x
        self.weights, self._bias = best[:count], best[count:]


def make_reader(clues: ClueSet, model: str | Path = MPNET, labels: bool = True) -> CalibratedReader:
    """A reader on one model, or on several with commas between them, as `--reader` takes them."""
    sources = make_sources(clues, str(model), labels)
    slow = GUESSERS.keys() & sources.keys()
    return CalibratedReader(clues, sources, labels, fitting_clues(clues) if slow else ())


def make_sources(clues: ClueSet, model: str, labels: bool = True) -> dict[str, Source]:
    """The sources of `make_reader`, by name. An embedding model gives two."""
    sources: dict[str, Source] = {}
    typed = [model] if Path(model).is_dir() else map(str.strip, model.split(","))
    for name in (MPNET, "language") if model == COMBINED else typed:
        kind, _, own = name.partition("=")
        if kind in GUESSERS:
            chosen = {"model": checked_name(own)} if own else {}
            sources[kind] = partial(GUESSERS[kind], profiles=clues.profiles, **chosen)
        elif name == BAG_OF_WORDS:
            if not labels:
                raise InputError("a bag of words can learn nothing without labels")
            sources["words"] = by_examples(clues, _word_counts(clues))
        else:
            embed, again = Embedder(name).embed, f" ({name})" * ("names" in sources)
            if labels:
                sources[f"examples{again}"] = by_examples(clues, embed)
            sources[f"names{again}"] = by_names(clues.profiles, embed)
    return sources


def by_names(profiles: Sequence[str], features: Source) -> Source:
    """How alike a text is to a few sentences that name each profile."""
    names = np.mean([features([form.format(p.lower()) for p in profiles]) for form in ABOUT], 0)
    return lambda texts: features(texts) @ names.T


def by_examples(clues: ClueSet, features: Source) -> Source:
    """Ridge regression from features to classes, with each profile's name as a further example.

    A calibration clue is scored as if it had been left out, or it would be trusted too much.
    """
    count, classes = len(clues.calibration), len(clues.profiles) + 1
    names = [Clue(form.format(p.lower()), p) for p in clues.profiles for form in ABOUT]
    examples = [*clues.calibration, *names, Clue(ORDINARY)]
    x = features([clue.text for clue in examples]).astype(float)
    truth = np.array(clues.classes(examples))
    weights = np.append(_balance(truth[:count]), np.full(len(examples) - count, NAME_WEIGHT))
    mean = x[:count].mean(0)
    x, y = x - mean, np.eye(classes)[truth] - 1 / classes
    solve = np.linalg.solve(x.T * weights @ x + RIDGE * np.eye(x.shape[1]), x.T * weights)
    slopes, leverage = solve @ y, np.einsum("ij,ji->i", x, solve)[:, None]
    rows = (x @ slopes - leverage * y) / (1 - leverage)
    left_out = {clue.text: row for clue, row in zip(clues.calibration, rows, strict=False)}

    def source(texts: Sequence[str]) -> np.ndarray:
        scores = zip(texts, (features(texts) - mean) @ slopes, strict=True)
        return np.array([left_out.get(text, row) for text, row in scores])

    return source


def fitting_clues(clues: ClueSet) -> list[Clue]:
    """The calibration clues that a slow model reads, chosen without regard to their labels."""
    most = max(MOST_FITTED, 5 * (len(clues.profiles) + 1))
    return by_hash(clues.calibration)[:most]


def _word_counts(clues: ClueSet) -> Source:
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(max_features=3000).fit([clue.text for clue in clues.calibration])
    return lambda texts: words.transform(texts).toarray()


def _balance(truth: np.ndarray) -> np.ndarray:
    """A weight for each clue, with a mean of one, under which every class counts alike."""
    return len(truth) / len(set(truth.tolist())) / np.bincount(truth)[truth]
