import argparse
import re
import sys

from tests.fuzz.runner import fuzz
from tests.fuzz.seeds import targets

parser = argparse.ArgumentParser("python -m tests.fuzz", description="Fuzz the operators.")
parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the targets")
parser.add_argument("--trials", type=int, default=1000, help="calls of each target")
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()

names = [name for name in targets() if re.search(options.pattern, name)]
faults, counts = fuzz(names, options.trials, options.seed, report=print)
print(f"{len(names)} targets:", ", ".join(f"{count} {kind}" for kind, count in counts.items()))
sys.exit(bool(faults))
