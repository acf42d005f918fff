"""From a clue's text to a likelihood, calibrated on clues that the agent will never meet.

A *source* scores each text against each class. A reader weighs its sources by how well they do on
the calibration clues, so one that does not suit these clues counts for nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from rsm.errors import InputError
from rsm.investigation.clues import Clue, ClueSet, by_hash
from rsm.models import Embedder, cached_rows, checked_name, loading, precision, version_of

MPNET = "sentence-transformers/all-mpnet-base-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALLER = "HuggingFaceTB/SmolLM2-360M-Instruct"  # five times as quick, and less often right
DEBERTA = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
LEAD_IN = "The person who lives here must be"
HYPOTHESIS = "This has to do with {}."
ABOUT = ("This belongs to a {}.", "The everyday life and work of a {}.")
ORDINARY = "An ordinary thing, such as anyone might have."
# These were chosen on the development set and on the built-in calibration clues.
RIDGE, NAME_WEIGHT = 3.0, 2.0
TOTAL_WEIGHT, NEUTRAL_BIAS = 2.0, 0.5  # before any label is seen; the sources share the weight
PRECISIONS = 1.0, 4.0, 0.25  # of the priors on a weight, a profile's bias and the neutral bias
MOST_FITTED = 150  # calibration clues that a slow model reads, or five a class if that is more
BATCH_TOKENS = 2048  # of texts times profiles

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
        self._sources = sources
        self._classes = len(clues.profiles) + 1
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
        taken_for = np.eye(self._classes)[read.argmax(1)]
        counts = known.T @ taken_for + 1 / self._classes
        self.confusion = counts / counts.sum(1, keepdims=True)

    def __call__(self, text: str) -> np.ndarray:
        if text not in self._read:
            scores = (self._raw([text]) - self._mean) / self._spread
            self._read[text] = self._combine(scores)[0]
        return self._read[text]

    def _raw(self, texts: Sequence[str]) -> np.ndarray:
        """Scores by source, text and class."""
        raw = np.zeros((len(self._sources), len(texts), self._classes))
        for table, source in zip(raw, self._sources.values(), strict=True):
            scores = source(texts)
            table[:, : scores.shape[1]] = scores
        return raw

    def _combine(self, scores: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(self.weights, scores, 1) + self._bias, axis=1)

    def _fit(self, scores: np.ndarray, truth: np.ndarray) -> None:
        """The likeliest weights and biases, with a normal prior around their defaults."""
        count = len(scores)
        default = np.concatenate([self.weights, self._bias])
        firmness = np.repeat(PRECISIONS, [count, self._classes - 1, 1])
        wanted = np.eye(self._classes)[truth]
        balance = _balance(truth)[:, None]

        def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = np.split(terms, [count])
            logs = log_softmax(np.tensordot(weights, scores, 1) + bias, axis=1)
            error = balance * (np.exp(logs) - wanted)
            pull = firmness * (terms - default)
            slope = np.concatenate([np.tensordot(scores, error, 2), error.sum(0)]) + pull
            return -(balance * wanted * logs).sum() + pull @ (terms - default) / 2, slope

        bounds = [(0, None)] * count + [(None, None)] * self._classes
        best = minimize(loss, default, jac=True, bounds=bounds).x
        self.weights, self._bias = np.split(best, [count])


def make_reader(clues: ClueSet, model: str | Path = MPNET, labels: bool = True) -> CalibratedReader:
    """A reader on one model, or on several with commas between them, as `--reader` takes them."""
    sources = make_sources(clues, str(model), labels)
    slow = GUESSERS.keys() & sources.keys()
    return CalibratedReader(clues, sources, labels, fitting_clues(clues) if slow else ())


def make_sources(clues: ClueSet, model: str, labels: bool = True) -> dict[str, Source]:
    """The sources of `make_reader`, by name. An embedding model gives two."""
    sources: dict[str, Source] = {}
    typed = [model] if Path(model).is_dir() else map(str.strip, model.split(","))
    for name in (MPNET, "language") if model == "combined" else typed:
        kind, _, own = name.partition("=")
        if kind in GUESSERS:
            chosen = {"model": checked_name(own)} if own else {}
            sources[kind] = partial(GUESSERS[kind], profiles=clues.profiles, **chosen)
        elif name == "bag-of-words":
            if not labels:
                raise InputError("a bag of words can learn nothing without labels")
            sources["words"] = by_examples(clues, _word_counts(clues))
        else:
            embed = Embedder(name).embed
            again = f" ({name})" if "names" in sources else ""
            if labels:
                sources[f"examples{again}"] = by_examples(clues, embed)
            sources[f"names{again}"] = by_names(clues.profiles, embed)
    return sources


def by_names(profiles: Sequence[str], features: Source) -> Source:
    """How alike a text is to a few sentences that name each profile."""
    lowered = [profile.lower() for profile in profiles]
    names = np.mean([features([*map(form.format, lowered)]) for form in ABOUT], 0)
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
    x -= mean
    y = np.eye(classes)[truth] - 1 / classes
    weighted = x.T * weights
    solve = np.linalg.solve(weighted @ x + RIDGE * np.eye(x.shape[1]), weighted)
    slopes = solve @ y
    leverage = np.einsum("ij,ji->i", x, solve)[:, None]  # of an example on its own fit
    rows = (x @ slopes - leverage * y) / (1 - leverage)
    left_out = {clue.text: row for clue, row in zip(clues.calibration, rows, strict=False)}

    def source(texts: Sequence[str]) -> np.ndarray:
        scores = (features(texts) - mean) @ slopes
        return np.array([left_out.get(x, row) for x, row in zip(texts, scores, strict=True)])

    return source


def completion(texts: Sequence[str], profiles: Sequence[str], model: str = SMOLLM) -> np.ndarray:
    """For each text and profile: log p("a teacher" | the text, then `LEAD_IN`)."""
    prompts = [f"{text}{'.' * text[-1:].isalnum()} {LEAD_IN}" for text in texts]
    endings = [f" {_someone(profile)}" for profile in profiles]
    return _score(prompts, endings, model, "AutoModelForCausalLM", _complete)


def entailment(texts: Sequence[str], profiles: Sequence[str], model: str = DEBERTA) -> np.ndarray:
    """For each text and profile: the log odds that the text implies `HYPOTHESIS`."""
    hypotheses = [HYPOTHESIS.format(_someone(profile)) for profile in profiles]
    return _score(texts, hypotheses, model, "AutoModelForSequenceClassification", _entail)


def _someone(profile: str) -> str:
    return f"{'an' if profile[0].lower() in 'aeiou' else 'a'} {profile.lower()}"


def _score(
    texts: Sequence[str], options: list[str], model: str, loader: str, read: Callable
) -> np.ndarray:
    """Rows from the cache, or else from the model. A batch has one length, so no padding."""
    version = version_of(model)

    def compute(new: list[str]) -> Iterator[tuple[str, list[float]]]:
        import torch

        tokenizer, net = _load(model, version, loader)
        by_length = defaultdict(list)
        for text in new:
            by_length[len(tokenizer(text).input_ids) or 1].append(text)
        for length, group in by_length.items():
            size = max(1, BATCH_TOKENS // (length * len(options)))
            for start in range(0, len(group), size):
                batch = group[start : start + size]
                with torch.inference_mode():
                    rows = read(batch, options, tokenizer, net)
                yield from zip(batch, rows, strict=True)

    return cached_rows(texts, (version, options), compute).astype(float)


def _complete(prompts: list[str], endings: list[str], tokenizer: Any, net: Any) -> Any:
    """All endings follow one copy of the prompt, and a mask hides them from each other."""
    import torch

    start = tokenizer(prompts, return_tensors="pt").input_ids
    spelt = tokenizer(endings, add_special_tokens=False).input_ids
    shared = start.shape[1] - 1
    # Each branch starts with the prompt's last token, and each token in it predicts the next.
    parts = [start[:, :-1]]
    branches, positions = [-1] * shared, list(range(shared))
    for branch, ending in enumerate(spelt):
        rest = torch.tensor(ending[:-1], dtype=start.dtype)
        parts += [start[:, -1:], rest.expand(len(start), -1)]
        branches += [branch] * len(ending)
        positions += range(shared, shared + len(ending))
    wanted = [token for ending in spelt for token in ending]
    owner = torch.tensor(branches)
    visible = ((owner == -1) | (owner == owner[:, None])).tril()
    mask = torch.where(visible, 0.0, -torch.inf).to(net.dtype)
    logits = net(
        torch.cat(parts, 1),
        attention_mask=mask.expand(len(start), 1, -1, -1),
        position_ids=torch.tensor([positions]),
        logits_to_keep=len(wanted),
        use_cache=False,
    ).logits
    logs = logits.float().log_softmax(2)[:, range(len(wanted)), wanted]
    totals = torch.zeros(len(start), len(spelt))
    return totals.index_add(1, owner[shared:], logs).tolist()


def _entail(texts: list[str], hypotheses: list[str], tokenizer: Any, net: Any) -> Any:
    outputs = [net.config.id2label[index].lower() for index in range(net.config.num_labels)]
    if "entailment" not in outputs:
        raise InputError(f"{net.name_or_path} is not an entailment model; {DEBERTA} is one")
    pairs = [(text, hypothesis) for text in texts for hypothesis in hypotheses]
    inputs = tokenizer(pairs, padding=True, truncation=True, return_tensors="pt")
    logits = net(**inputs).logits.float()
    others = [name != "entailment" for name in outputs]
    odds = logits[:, outputs.index("entailment")] - logits[:, others].logsumexp(1)
    return odds.view(len(texts), -1).tolist()


@cache
def _load(name: str, version: str, loader: str) -> tuple[Any, Any]:
    """A tokenizer and a network. `version` makes a folder whose files have changed load anew."""
    with loading(name) as folder:
        import transformers

        net = getattr(transformers, loader).from_pretrained(folder, dtype=precision())
        return transformers.AutoTokenizer.from_pretrained(folder), net


GUESSERS = {"language": completion, "entailment": entailment}  # slow, and need no labels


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
