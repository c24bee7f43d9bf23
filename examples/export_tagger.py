"""Trains an LSTM to find the closing bracket that ends each outermost pair, and ships it two ways.

    python examples/export_tagger.py [folder]

It writes `tagger.pt`, a trace that opens without this file, and `tagger.onnx`, which runs without
tinytensor. Both are made from one short line, and tested on batches of longer ones.
Needs the extra `onnx`, and `onnxruntime`.
"""

import sys
from pathlib import Path

import onnxruntime

import tinytensor as torch
from tinytensor import nn

ALPHABET = "()x"


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(ALPHABET), 8)
        self.lstm = nn.LSTM(8, 24, batch_first=True)
        self.head = nn.Linear(24, 2)

    def forward(self, codes: torch.Tensor) -> torch.Tensor:
        batch, length = codes.shape
        states, _ = self.lstm(self.embed(codes))
        return self.head(states.reshape(batch * length, -1)).view(batch, length, 2)


def make_lines(count: int, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Random lines in which no bracket closes unopened, and where each outermost pair ends."""
    codes, ends = torch.randint(3, (count, length)), torch.zeros(count, length, dtype=torch.long)
    depth = torch.zeros(count, dtype=torch.long)
    for column, end in zip(codes.T, ends.T, strict=True):
        column[(column == 1) & (depth == 0)] = 2
        depth += (column == 0).long() - (column == 1).long()
        end[(column == 1) & (depth == 0)] = 1
    return codes, ends


def train(model: Tagger, steps: int) -> None:
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(steps):
        codes, ends = make_lines(32, 20)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(codes).mT, ends).backward()
        optimizer.step()


def main(folder: Path, steps: int = 300) -> dict[str, float]:
    torch.manual_seed(0)
    model = Tagger()
    train(model, steps)
    example = make_lines(1, 5)[0]

    traced = torch.jit.trace(model.eval(), example)
    print(traced.code)
    traced.save(folder / "tagger.pt")
    free = {0: "batch", 1: "length"}
    torch.onnx.export(
        model,
        (example,),
        folder / "tagger.onnx",
        output_names=["scores"],
        dynamic_axes={"codes": free, "scores": free},
    )

    codes, ends = make_lines(500, 30)
    session = onnxruntime.InferenceSession(folder / "tagger.onnx")
    scores = {
        "Python": model(codes),
        "trace": torch.jit.load(folder / "tagger.pt")(codes),
        "onnxruntime": torch.from_numpy(session.run(None, {"codes": codes.numpy()})[0]),
    }
    shares = {}
    for name, found in scores.items():
        shares[name] = (found.argmax(2) == ends).all(1).float().mean().item()
        gap = (found - scores["Python"]).abs().max().item()
        print(f"{name:12} {shares[name]:.1%} of lines wholly right; scores within {gap:.0e}")
    return shares


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
