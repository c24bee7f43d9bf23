"""The command line: `python -m tinytensor run`, `demo` and `info`."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path


def _positive(word: str) -> int:
    if not word.isdecimal() or int(word) == 0:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, got {word!r}")
    return int(word)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tinytensor")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    run = command("run", "Run a PyTorch program, in which `import torch` gives tinytensor.")
    run.usage = "%(prog)s (SCRIPT | -m MODULE) [ARGUMENT ...]"
    run.add_argument("-m", action="store_true", help="run a module, as `python -m` does")
    run.add_argument("target", metavar="SCRIPT", help="all that follows it goes to the program")

    demo = command("demo", "Train a small GPT on a text; print a sample and its held-out loss.")
    demo.add_argument(
        "file",
        nargs="?",
        type=Path,
        metavar="FILE",
        help="UTF-8 or UTF-16 text to learn from (default: Python's help topics)",
    )
    demo.add_argument(
        "--steps", type=_positive, default=1000, help="training steps (default: %(default)s)"
    )
    demo.add_argument("--device", default="cpu", help="such as cuda (default: %(default)s)")

    command("info", "Print the version, the SIMD build, the threads and the back ends.")
    return parser


def _demo(options: argparse.Namespace) -> None:
    from tinytensor._demo import gpt, text
    from tinytensor.devices import get_backend

    if isinstance(sys.stdout, io.TextIOWrapper):  # the console may lack the sample's characters
        sys.stdout.reconfigure(errors="replace", line_buffering=True)
    try:
        get_backend(options.device)
        corpus = text.read(options.file, gpt.SHORTEST_TEXT) if options.file else text.python_help()
    except (text.UnusableText, RuntimeError, ImportError) as error:
        sys.exit(f"demo: {error}")
    try:
        gpt.run(corpus, options.steps, options.device)
    except KeyboardInterrupt:
        print("demo: interrupted", file=sys.stderr)
        sys.exit(130)


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # What follows the name of a program is its own, `--help` and `--` too.
    own = len(words) if words[:1] != ["run"] else 3 if words[1:2] == ["-m"] else 2
    options = _parser().parse_args(words[:own])
    if options.command == "run":
        from tinytensor.compat.run import run

        run(options.target, words[own:], is_module=options.m)
    elif options.command == "demo":
        _demo(options)
    else:
        from tinytensor import _info

        print(*_info.lines(), sep="\n")


if __name__ == "__main__":
    main()
