import codecs
import gzip
import math
import os
import subprocess
import sys

import pytest

import tinytensor
from tinytensor.__main__ import main
from tinytensor._demo import gpt, text

VERSE = "The quick brown fox jumps over the lazy dög.\n" * 40


def test_the_command_learns_a_file_even_on_an_ascii_console(tmp_path):
    (path := tmp_path / "verse.txt").write_text(VERSE, encoding="utf-8")
    command = [sys.executable, "-m", "tinytensor", "demo", str(path), "--steps", "40"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii", "OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    label, _, loss = output.stdout.splitlines()[-1].rpartition(" ")
    assert label == "held-out loss:" and float(loss) < 0.3
    assert "40/40" in output.stdout and output.stdout.count("quick brown") > 3


def test_the_shortest_allowed_text_is_enough(tmp_path, capsys):
    (path := tmp_path / "verse.txt").write_text(VERSE[: gpt.SHORTEST_TEXT], encoding="utf-8")
    main(["demo", str(path), "--steps", "1"])
    assert math.isfinite(float(capsys.readouterr().out.split()[-1]))


def test_the_held_out_help_text_is_not_in_the_training_text():
    corpus = text.python_help()
    parts = gpt.split(tinytensor.tensor(list(map(ord, corpus))))
    training, held_out = ("".join(map(chr, part.tolist())) for part in parts)
    assert len(training) + len(held_out) == len(corpus)
    assert len(held_out) == pytest.approx(len(corpus) / 10, rel=0.01)
    windows = [held_out[start : start + 64] for start in range(0, len(held_out), 64)]
    prose = [window for window in windows if "---" not in window]  # the rules of tables do repeat
    assert sum(window in training for window in prose) < len(prose) / 50


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_every_spelling_of_a_text_reads_the_same(tmp_path, encoding, mark, newline):
    (path := tmp_path / "verse.txt").write_bytes(
        (mark + VERSE.replace("\n", newline)).encode(encoding)
    )
    assert text.read(path, 100) == VERSE


def test_a_separate_accent_joins_its_letter(tmp_path):
    (path := tmp_path / "verse.txt").write_text(VERSE.replace("ö", "o\u0308"), encoding="utf-8")
    assert text.read(path, 100) == VERSE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"", "is empty"),
        (codecs.BOM_UTF8 + b" \r\n", "is empty"),
        (b"hello", "too short: 5 characters"),
        (gzip.compress(VERSE.encode(), mtime=0), "binary"),
        (bytes(2000), "binary"),
        (bytes(range(256)) * 9, "binary"),
        (b"\n" + VERSE.encode("latin-1"), "not valid UTF-8 at line 2"),
        (VERSE.encode("utf-16")[:-1], "not valid UTF-16 at line 40"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_gets_a_message_that_names_it(tmp_path, content, message):
    path = tmp_path / "input.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SystemExit, match=message) as stop:
        main(["demo", str(path)])
    assert "input.txt" in str(stop.value)


@pytest.mark.parametrize("steps", ["0", "-3", "many"])
def test_steps_must_be_positive(steps, capsys):
    with pytest.raises(SystemExit):
        main(["demo", "--steps", steps])
    assert "whole number above 0" in capsys.readouterr().err
