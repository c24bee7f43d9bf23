"""Trains a character model on Python's own help, then ships it with 8-bit and 4-bit weights.

python examples/lowbit_language_model.py [--steps 1500]
"""

import argparse
import copy
import io
from pydoc_data.topics import topics

import tinytensor as tt
from tinytensor import nn
from tinytensor.contrib.lowbit import quantize_weights
from tinytensor.nn import functional as F

CONTEXT, WIDTH, HIDDEN = 8, 32, 384


def make_model():
    """Predicts a byte from the few before it. The last layer shares the embedding's weight."""
    table, head = nn.Embedding(256, WIDTH), nn.Linear(WIDTH, 256, bias=False)
    table.weight = head.weight
    layers = [nn.Linear(CONTEXT * WIDTH, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, HIDDEN), nn.GELU()]
    return nn.Sequential(table, nn.Flatten(), *layers, nn.Linear(HIDDEN, WIDTH), head)


def loss_on(model, windows):
    return F.cross_entropy(model(windows[:, :-1].long()), windows[:, -1].long())


def train(model, windows, steps):
    optimizer = tt.optim.AdamW(model.parameters())
    schedule = tt.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps)
    for _ in range(steps):
        optimizer.zero_grad()
        loss_on(model, windows[tt.randint(len(windows), (128,))]).backward()
        optimizer.step()
        schedule.step()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1500)
    steps = parser.parse_args(arguments).steps

    tt.manual_seed(0)
    pieces = "\n\n".join(topics.values()).split("\n\n")
    paragraphs = dict.fromkeys(" ".join(piece.split()) for piece in pieces)  # topics repeat some
    text = tt.frombuffer(bytearray(" ".join(paragraphs).encode()), dtype=tt.uint8)
    windows = text.unfold(0, CONTEXT + 1, 1)
    train(trained := make_model(), windows[:-4000], steps)

    results = {}
    for bits in (32, 8, 4):
        sent, received = copy.deepcopy(trained), make_model()
        if bits < 32:  # the receiver converts its blank model too, so that the states fit
            quantize_weights(sent, bits)
            quantize_weights(received, bits)
        tt.save(sent.state_dict(), file := io.BytesIO())
        received.load_state_dict(tt.load(io.BytesIO(file.getvalue())))
        with tt.no_grad():
            results[bits] = file.tell(), loss_on(received, windows[-3990:]).exp().item()
        print("{:2} bits: {:9,} bytes, held-out perplexity {:.3f}".format(bits, *results[bits]))
    return results


if __name__ == "__main__":
    main()
