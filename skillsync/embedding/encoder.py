"""Running a sentence-embedding model with ONNX Runtime."""

import os
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache

# Otherwise ONNX Runtime reports to its maker, from the moment that it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from skillsync.embedding import languages, vectors
from skillsync.embedding.models import Model, ModelFiles
from skillsync.embedding.vectors import Floats, Scale, Vector

_MOST_TOKENS = 256
_MOST_CHARACTERS = 4000
_UNKNOWN = re.compile(r"\[UNK\]|<unk>")
_SPELT_OUT = re.compile(rf"{_UNKNOWN.pattern}|(?:##|▁)?[^\x00-\x7f]")
"""A token that stands for an unknown word, or for one letter outside ASCII."""
_TRANSLATED = ("Thank you for your help.", "谢谢你的帮助。")
_UNREAD_SHARE = 0.75
_FATAL_ONLY = 4

# Each request fits the description beside it, and none of the others.
_EXAMPLES = (
    ("get my travel costs paid back", "File an expense report with receipts."),
    ("the app is slow to start", "Profile and reduce launch time."),
    ("undo my last commit", "Revert changes in a Git repository."),
    ("make a chart of these numbers", "Plot data as graphs."),
    ("a new colleague starts on Monday", "Onboard a new employee."),
    ("put this letter into French", "Translate documents between languages."),
)


class Encoder:
    """One loaded model. Threads may share it."""

    def __init__(self, model: Model, files: ModelFiles) -> None:
        self.model, self.checksum = model, files.checksum
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # several texts at once make better use of the cores
        options.log_severity_level = _FATAL_ONLY
        try:
            tokenizer = Tokenizer.from_str(files.tokenizer.decode())
            tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                files.network, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # neither library has a narrower class
            raise model.unusable(f"its files cannot be read ({error})") from error
        self._inputs = [one.name for one in self._session.get_inputs()]
        self.scale = self._measure_scale()
        self.encode_query = lru_cache(16)(self._encode_query)

    def encode(self, parts: Sequence[tuple[str, float]]) -> Vector:
        """Return the weighted sum of the vectors of some texts. At least one must not be empty."""
        return vectors.pack(np.sum([weight * self._pooled(t) for t, weight in parts if t], axis=0))

    def encode_document(self, parts: Sequence[tuple[str, float]]) -> Vector:
        """As `encode`, or all zeros if the model does not know the language of the first text."""
        vector = self.encode(parts)
        return vector if self.knows_language_of(parts[0][0]) else bytes(len(vector))

    def knows_language_of(self, text: str) -> bool:
        """Return whether the model can read a text.

        To one that does not know a language, all that is said in it seems much the same.
        """
        return not languages.is_foreign(_clean(text)) or self._is_multilingual

    def _encode_query(self, text: str) -> Vector | None:
        """Return the vector of a query, or None if the model does not know its script.

        This goes by the tokens, since a query is too short to tell its language by.
        """
        tokens = self._tokenizer.tokenize(_clean(text), add_special_tokens=False)

        def are_mostly(kind: re.Pattern[str]) -> bool:
            return sum(map(bool, map(kind.fullmatch, tokens))) >= _UNREAD_SHARE * len(tokens)

        if are_mostly(_UNKNOWN) or (are_mostly(_SPELT_OUT) and not self._is_multilingual):
            return None
        return self.encode([(text, 1)])

    @cached_property
    def _is_multilingual(self) -> bool:
        """Whether it matches a translation. To such a model, one character can be a word."""
        english, chinese = map(self._pooled, _TRANSLATED)
        return float(english @ chinese) > self.scale.related

    def _pooled(self, text: str) -> Floats:
        """Return the mean of a text's token vectors, at unit length.

        Texts are never batched: a quantised model scales a batch as a whole, so each vector would
        depend on the texts beside it.
        """
        try:
            ids = np.array([self._tokenizer.encode(_clean(text)).ids], np.int64)
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
            inputs = {name: given.get(name, np.zeros_like(ids)) for name in self._inputs}
            output = self._session.run(None, inputs)[0]
            mean: Floats = output.reshape(-1, output.shape[-1]).mean(axis=0, dtype=np.float32)
        except Exception as error:  # neither library has a narrower class
            raise self.model.unusable(f"it does not encode text ({error})") from error
        length = float(np.linalg.norm(mean))
        if not 0 < length < np.inf:
            raise self.model.unusable("its vectors are not numbers")
        return mean / length

    def _measure_scale(self) -> Scale:
        """Return this model's cosines for unrelated and related texts, which differ by model."""
        requests, descriptions = (
            np.array([self._pooled(text) for text in side]) for side in zip(*_EXAMPLES, strict=True)
        )
        cosines, is_pair = requests @ descriptions.T, np.eye(len(_EXAMPLES), dtype=bool)
        if (cosines.argmax(axis=1) == np.arange(len(_EXAMPLES))).mean() < 2 / 3:
            raise self.model.unusable("it cannot tell related sentences from unrelated ones")
        return Scale(float(cosines[~is_pair].mean()), float(cosines[is_pair].mean()))


def _clean(text: str) -> str:
    """Return the part of a text that can count, without what the tokenizer refuses."""
    return text[:_MOST_CHARACTERS].encode(errors="replace").decode()
