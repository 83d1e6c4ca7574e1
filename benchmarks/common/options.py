"""Command-line options that the benchmarks share."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def basic_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--skillsync",
        type=_executable,
        default=str(Path(sys.executable).with_name("skillsync")),
        metavar="PATH",
        help="the executable to measure (default: the one beside this Python)",
    )
    parser.add_argument(
        "--timeout",
        type=positive,
        default=600,
        metavar="SECONDS",
        help="a command that takes longer has failed (default: %(default)s)",
    )
    return parser


def common_parser(description: str | None, *, rounds: int) -> argparse.ArgumentParser:
    parser = basic_parser(description)
    add_count(parser, "--rounds", rounds, "timed rounds")
    parser.add_argument(
        "--registries",
        type=Path,
        metavar="DIR",
        help="keep the generated registries here for the next run (default: discard them)",
    )
    return parser


def add_count(parser: argparse.ArgumentParser, flag: str, default: int, meaning: str) -> None:
    """Add an option that takes a positive whole number."""
    described = f"{meaning} (default: %(default)s)"
    parser.add_argument(flag, type=positive, default=default, help=described)


def add_round_trip(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--round-trip",
        type=lambda text: positive(text) / 1000,
        default=0,
        metavar="MS",
        help="delay each connection and request to the Git host by this much (default: none)",
    )


@contextmanager
def registry_folder(kept: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="skillsync-registries-") as scratch:
        yield (kept or Path(scratch)).resolve()


def _executable(text: str) -> Path:
    if found := shutil.which(text):
        return Path(found).absolute()
    raise argparse.ArgumentTypeError(f"{text} is not an executable; install skillsync first")


def positive(text: str) -> int:
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise argparse.ArgumentTypeError(f"{text} is not a positive whole number")
