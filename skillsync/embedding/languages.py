"""Telling text that is not in English."""

import re
import threading
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_PLAINLY_ENGLISH = re.compile(r"\b(?:the|and|with|when)\b")
_SURE = 0.5
_loading = threading.Lock()


def is_foreign(text: str) -> bool:
    """Return whether a text is clearly in another language. Mere jargon is not."""
    if _PLAINLY_ENGLISH.search(text):  # this spares most publishes half a second of loading
        return False
    with _loading:
        language, probability = _identifier().classify(text)
    return bool(language != "en" and probability > _SURE)


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
