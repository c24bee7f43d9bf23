"""distilgpt2 with float32, int8 and int4 weights: size, speed and perplexity.

    python asv_bench/lowbit.py [--tokens 4096]

Needs transformers, and downloads the model. The text is Python's help, `pydoc_data.topics`.
With `--torch`, PyTorch runs the float32 model instead.
"""

import argparse
import copy
import math
import time
from collections.abc import Callable, Iterator
from pydoc_data.topics import topics
from typing import Any

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--tokens", type=int, default=2048, help="for the perplexity; 0 skips it")
parser.add_argument("--torch", action="store_true")
parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
options = parser.parse_args()
if not options.torch:
    import tinytensor

    tinytensor.as_torch()

import torch  # noqa: E402
from transformers import AutoModelForCausalLM, AutoTokenizer  # noqa: E402

NAME, WINDOW, NEW_TOKENS = "distilbert/distilgpt2", 256, 24
clock = time.process_time if options.cpu_time else time.perf_counter


def best_time(run: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def windows(tokenizer: Any) -> Iterator[Any]:
    """The start of each long topic, with its lines joined."""
    for name in sorted(topics):
        ids = tokenizer(" ".join(topics[name].split())[:2000], return_tensors="pt").input_ids
        if ids.size(1) >= WINDOW:
            yield ids[:, :WINDOW]


@torch.no_grad()
def report(label: str, model: Any, texts: list[Any]) -> None:
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "pad_token_id": 0}
    decode = best_time(lambda: model.generate(texts[0][:, :4], do_sample=False, **lengths))
    prefill = best_time(lambda: model(texts[0][:, :128]))
    losses = [model(ids, labels=ids).loss.item() for ids in texts[: options.tokens // WINDOW]]
    size = sum(tensor.nbytes for tensor in [*model.parameters(), *model.buffers()])
    perplexity = math.exp(sum(losses) / len(losses)) if losses else math.nan
    print(
        f"{label:8} {size / 1e6:4.0f} MB  decode {NEW_TOKENS / decode:6.1f} tokens/s  "
        f"prefill {128 / prefill:5.0f} tokens/s  perplexity {perplexity:.2f}"
    )


texts = list(windows(AutoTokenizer.from_pretrained(NAME)))
original = AutoModelForCausalLM.from_pretrained(NAME).eval()
report("float32", original, texts)
if not options.torch:
    from tinytensor.contrib.lowbit import quantize_weights

    for bits in (8, 4):
        report(f"int{bits}", quantize_weights(copy.deepcopy(original), bits), texts)
