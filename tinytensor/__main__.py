"""The command line: `python -m tinytensor demo [FILE]`."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from tinytensor._demo import gpt, text


def _positive(word: str) -> int:
    if not word.isdecimal() or int(word) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {word!r}")
    return int(word)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tinytensor")
    commands = parser.add_subparsers(dest="command", required=True)
    summary = "Train a small character-level GPT, and print a sample and its held-out loss."
    demo = commands.add_parser("demo", help=summary, description=summary)
    demo.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="UTF-8 or UTF-16 text to learn from (default: Python's help topics)",
    )
    demo.add_argument(
        "--steps", type=_positive, default=gpt.STEPS, help="training steps (default: %(default)s)"
    )
    options = parser.parse_args(arguments)

    if isinstance(sys.stdout, io.TextIOWrapper):  # the console may lack the sample's characters
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    try:
        corpus = text.read(options.file, gpt.SHORTEST_TEXT) if options.file else text.python_help()
    except text.UnusableText as error:
        sys.exit(f"demo: {error}")
    try:
        gpt.run(corpus, options.steps)
    except KeyboardInterrupt:
        print("demo: interrupted", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
