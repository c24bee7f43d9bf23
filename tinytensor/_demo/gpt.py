"""A small GPT that learns to predict the next character of a text.

This is an ordinary PyTorch program: it would run unchanged with `import torch` in place of ours.
"""

from __future__ import annotations

import time

import tinytensor as torch
from tinytensor import Tensor, nn
from tinytensor.nn import functional as F

CONTEXT = 64  # how many characters the model sees
WIDTH, HEADS, LAYERS = 96, 4, 2
BATCH, PEAK_RATE = 16, 4e-3
SHORTEST_TEXT = 10 * (CONTEXT + 1)


class Block(nn.Module):
    """Each position gathers from earlier ones by attention, and then thinks on its own."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.merge_heads = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, length, _ = x.shape
        parts = self.query_key_value(self.norm(x)).split(WIDTH, dim=2)
        query, key, value = (p.view(batch, length, HEADS, -1).transpose(1, 2) for p in parts)
        heads = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge_heads(heads.transpose(1, 2).reshape(batch, length, WIDTH))
        return x + self.feed_forward(x)


class GPT(nn.Module):
    """Maps (batch, length) characters to a score for each character that could come next."""

    def __init__(self, alphabet_size: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(alphabet_size, WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, alphabet_size))
        for table in (self.characters, self.positions):
            nn.init.normal_(table.weight, std=0.1)

    def forward(self, codes: Tensor) -> Tensor:
        x = self.characters(codes) + self.positions.weight[: codes.shape[1]]
        return self.head(self.blocks(x))


def split(codes: Tensor) -> tuple[Tensor, Tensor]:
    """The text to train on, and a tenth from all over that training never sees."""
    pieces = codes.tensor_split(10 * (1 + len(codes) // 20_000))  # of up to 2,000 characters
    training = [piece for number, piece in enumerate(pieces) if number % 10 != 9]
    return torch.cat(training), torch.cat(pieces[9::10])


def loss_on(model: GPT, codes: Tensor, starts: Tensor) -> Tensor:
    """The mean surprise at each next character, in nats, over the windows at `starts`."""
    windows = codes[(starts[:, None] + torch.arange(CONTEXT + 1)).to(codes.device)]
    return F.cross_entropy(model(windows[:, :-1]).flatten(0, 1), windows[:, 1:].flatten())


def train(model: GPT, codes: Tensor, steps: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), PEAK_RATE, betas=(0.9, 0.98))
    # The rate climbs for a twentieth of the steps, holds, and falls to 0 over the second half.
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(20 * (step + 1) / steps, 1, 2 * (1 - step / steps))
    )
    began, losses = time.perf_counter(), []
    for step in range(1, steps + 1):
        loss = loss_on(model, codes, torch.randint(len(codes) - CONTEXT, (BATCH,)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step in (1, steps) or step % 100 == 0:
            mean, seconds = sum(losses) / len(losses), time.perf_counter() - began
            print(f"step {step:5}/{steps}  loss {mean:.3f}  {seconds:5.1f} s")
            losses.clear()


@torch.no_grad()
def evaluate(model: GPT, codes: Tensor) -> float:
    """The loss on windows laid end to end, or on about a thousand spread over a long text."""
    starts = torch.arange(0, len(codes) - CONTEXT, max(CONTEXT, len(codes) // 1000))
    total = sum(loss_on(model, codes, some).item() * len(some) for some in starts.split(BATCH))
    return total / len(starts)


@torch.no_grad()
def write(model: GPT, prompt: Tensor, length: int) -> list[int]:
    """Draw one character at a time. Sharpening the scores a little makes for fewer slips."""
    codes = prompt
    for _ in range(length):
        scores = model(codes[None, -CONTEXT:])[0, -1]
        codes = torch.cat([codes, torch.multinomial((scores / 0.7).softmax(0), 1)])
    return codes[len(prompt) :].tolist()


def run(text: str, steps: int, device: str = "cpu") -> None:
    torch.manual_seed(0)
    alphabet = sorted(set(text))
    code_of = {character: code for code, character in enumerate(alphabet)}
    training, held_out = split(torch.tensor([code_of[character] for character in text]).to(device))
    model = GPT(len(alphabet)).to(device)
    size = sum(parameter.numel() for parameter in model.parameters())
    print(f"{len(text):,} characters of {len(alphabet)} kinds; a model of {size:,} parameters")

    train(model, training, steps)
    sample = "".join(alphabet[code] for code in write(model, training[:CONTEXT], 400))
    print(f"\nsample, going on from the first {CONTEXT} characters:\n{text[:CONTEXT]}{sample}\n")
    print(f"held-out loss: {evaluate(model, held_out):.3f}")
