"""Compare the token estimate with real tokenizers, on samples that every checkout can build.

Needs `pip install llama-models mistral-common 'tokenizers<1'`. The first two hold their makers'
vocabularies, and the last downloads from Hugging Face. Translations are those of Git and GLib, from
this machine's message catalogues; a missing language is left out.
"""

import argparse
import base64
import gettext
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from random import Random

from benchmarks.common.report import paragraph, table
from skillsync.agent import measure

ROOT = Path(__file__).resolve().parent.parent
TOKENIZERS = (
    *("llama3", "llama4", "tekken"),
    *("HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"),
)
LANGUAGES = {
    "Chinese": "zh_CN",
    "Chinese, traditional": "zh_TW",
    "Japanese": "ja",
    "Korean": "ko",
    "Russian": "ru",
    "German": "de",
    "Arabic": "ar",
    "Hindi": "hi",
}
CHARACTERS, WINDOW = 60_000, 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tokenizers", nargs="*", default=TOKENIZERS, help="llama3, llama4, tekken or OWNER/MODEL"
    )
    names = parser.parse_args().tokenizers
    counters = [counter(name) for name in names]
    paragraph(
        "The estimate ÷ the real count, so that under 1 is an undercount; "
        f"in brackets, the lowest for any {WINDOW:,} characters."
    )
    rows = [(kind, *(_ratios(text, one) for one in counters)) for kind, text in samples()]
    table(("Text", *(name.rpartition("/")[2] for name in names)), rows)


def counter(name: str) -> Callable[[str], int]:
    if "/" in name:
        tokenizer = import_module("tokenizers").Tokenizer.from_pretrained(name)
        return lambda text: len(tokenizer.encode(text, add_special_tokens=False).ids)
    if name == "tekken":
        mistral = import_module("mistral_common.tokens.tokenizers.mistral").MistralTokenizer
        tokenizer = mistral.v3(is_tekken=True).instruct_tokenizer.tokenizer
    else:
        tokenizer = import_module(f"llama_models.{name}.tokenizer").Tokenizer.get_instance()
    return lambda text: len(tokenizer.encode(text, bos=False, eos=False))


def samples() -> Iterator[tuple[str, str]]:
    random, pages = Random(1), _read(ROOT.glob("docs/*.md"))
    schemas = [json.loads(path.read_text()) for path in sorted(ROOT.glob("schemas/*.json"))]
    yield "English prose", "\n\n".join(p for p in pages.split("\n\n") if not set(p) & set("`|#["))
    yield "Markdown", _read(ROOT.glob("example-repo/**/*.md"))
    yield "Python", _read(Path(json.__file__).parent.glob("*.py"))
    yield "Python, typed", _read(ROOT.glob("skillsync/registry/*.py"))
    yield "JSON, indented", json.dumps(schemas, indent=2)
    yield "JSON, compact", json.dumps(schemas, separators=(",", ":"))
    yield "Shell and YAML", _read([ROOT / "scripts/demo.sh", *ROOT.glob("docs/ci/*")])
    yield "Numbers", "\n".join(f"{n},{random.random() * 1e4:.2f},2026-03-09" for n in range(500))
    yield "Hashes", "\n".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(200))
    yield "Base64", base64.encodebytes(random.randbytes(9000)).decode()
    yield "Emoji", " ".join(chr(random.randrange(0x1F300, 0x1F650)) for _ in range(2000))
    for language, code in LANGUAGES.items():
        if text := "\n".join(_translations(code)):
            yield language, text


def _read(files: Iterable[Path]) -> str:
    return "\n".join(file.read_text() for file in sorted(files))


def _translations(code: str) -> Iterator[str]:
    for domain in ("git", "glib20"):
        found = gettext.translation(domain, "/usr/share/locale", [code], fallback=True)
        for text in vars(found).get("_catalog", {}).values():
            if len(text) > 15 and not set(text) & set("%<-_"):
                yield text


def _ratios(text: str, real: Callable[[str], int]) -> str:
    text = text[:CHARACTERS]
    windows = [text[at : at + WINDOW] for at in range(0, max(len(text) - WINDOW, 1), WINDOW)]
    lowest = min(measure.count(window) / real(window) for window in windows)
    return f"{measure.count(text) / real(text):.2f} ({lowest:.2f})"


if __name__ == "__main__":
    main()
