"""Trains a transformer on sentences of very different lengths, without padding any of them.

python examples/nested_transformer.py [--steps 300]

The sentences are those of Python's own help. The model learns to tell one as it was written from
one whose words are shuffled.
"""

import argparse
import collections
import random
import re
from pydoc_data.topics import topics

import tinytensor as tt
from tinytensor import nn
from tinytensor.nn import functional as F

WORDS, WIDTH, HEADS, BATCH = 300, 48, 4, 32


def read_sentences():
    """Each as a list of word numbers, with 0 for a rare word."""
    texts = re.split(r"(?<=\.) (?=[A-Z])", " ".join(" ".join(topics.values()).split()))
    sentences = [re.findall(r"\w+|[,.]", text.lower()) for text in dict.fromkeys(texts)]
    counts = collections.Counter(word for words in sentences for word in words)
    numbers = {word: n for n, (word, _) in enumerate(counts.most_common(WORDS - 1), 1)}
    return [[numbers.get(word, 0) for word in words] for words in sentences if 5 < len(words) < 200]


class Judge(nn.Module):
    def __init__(self):
        super().__init__()
        self.word, self.word_before = nn.Embedding(WORDS, WIDTH), nn.Embedding(WORDS, WIDTH)
        self.block = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, 0.0, batch_first=True)
        self.verdict = nn.Linear(WIDTH, 1)

    def forward(self, words):  # (batch, ragged)
        x = self.word(words[:, 1:]) + self.word_before(words[:, :-1])  # (batch, ragged, width)
        return self.verdict(self.block(x).mean(1)).squeeze(1)  # dense again, one for each sentence


def make_batch(sentences):
    """Every second sentence is shuffled."""
    rows = [random.sample(row, len(row)) if n % 2 else row for n, row in enumerate(sentences)]
    return tt.nested.nested_tensor(rows, layout=tt.jagged), tt.arange(len(rows)) % 2.0


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300)
    steps = parser.parse_args(arguments).steps

    random.seed(0)
    tt.manual_seed(0)
    random.shuffle(sentences := read_sentences())
    held_out, known = sentences[:300], sentences[300:]
    model = Judge()
    optimizer = tt.optim.AdamW(model.parameters(), 5e-3)
    for _ in range(steps):
        words, labels = make_batch(random.sample(known, BATCH))
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(model(words), labels).backward()
        optimizer.step()

    words, labels = make_batch(held_out)
    with tt.no_grad():
        accuracy = ((model(words) > 0) == labels).float().mean().item()
    padded = words.to_padded_tensor(0).numel()
    print(f"{len(words)} held-out sentences: {words.numel():,} words, or {padded:,} with padding")
    print(f"accuracy: {accuracy:.1%}")
    return accuracy


if __name__ == "__main__":
    main()
