"""Train a spiking network to recognise patterns that lie in the timing of spikes alone.

    python examples/spiking_classifier.py

The data are made here. A class is a melody: a time for each input channel. A sample plays it with a
random start and with jitter, and every channel fires exactly once, so counting tells nothing.
"""

from __future__ import annotations

import argparse

import tinytensor as torch
from tinytensor import Tensor, nn
from tinytensor.contrib.spiking import lif_seq
from tinytensor.nn import functional as F

CLASSES, CHANNELS, HIDDEN, BATCH = 10, 40, 96, 64
MELODY, LATEST_START, JITTER = 20, 10, 1.5  # in steps of time
STEPS = MELODY + LATEST_START


def play(melodies: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Spike trains (time, sample, channel), and their classes."""
    labels = torch.randint(CLASSES, (count,))
    times = melodies[labels] + torch.randint(LATEST_START, (count, 1))
    times = (times + JITTER * torch.randn(count, CHANNELS)).round().clamp(0, STEPS - 1)
    return (torch.arange(STEPS).view(-1, 1, 1) == times).float(), labels


class Network(nn.Module):
    """Leaky neurons that detect coincidences, each with a learned decay. Their spikes vote."""

    def __init__(self) -> None:
        super().__init__()
        self.synapses, self.votes = nn.Linear(CHANNELS, HIDDEN), nn.Linear(HIDDEN, CLASSES)
        self.memory = nn.Parameter(torch.ones(HIDDEN))
        nn.init.normal_(self.synapses.weight, std=0.3)

    def forward(self, trains: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the share of neurons that fire in a step."""
        currents, decay = self.synapses(trains), self.memory.sigmoid()
        spikes, _ = lif_seq(currents, None, decay, threshold=1.0, surrogate="atan", alpha=2.0)
        return self.votes(spikes.sum(0)), spikes.mean()


def main(words: list[str] | None = None) -> float:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--steps", type=int, default=150, help="batches to train on")
    steps = parser.parse_args(words).steps

    torch.manual_seed(0)
    melodies, network = torch.randint(MELODY, (CLASSES, CHANNELS)), Network()
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-2)
    for step in range(1, steps + 1):
        trains, labels = play(melodies, BATCH)
        logits, activity = network(trains)
        loss = F.cross_entropy(logits, labels)
        optimizer.zero_grad()
        (loss + activity).backward()  # spikes cost energy
        optimizer.step()
        if step % 50 == 0:
            print(f"step {step}: loss {loss.item():.3f}")

    with torch.no_grad():
        trains, labels = play(melodies, 1000)
        logits, activity = network(trains)
    accuracy = (logits.argmax(1) == labels).float().mean().item()
    print(f"accuracy on new samples: {accuracy:.1%}, with {activity.item():.1%} of neurons firing")
    return accuracy


if __name__ == "__main__":
    main()
