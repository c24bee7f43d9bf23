"""Train the network of image_classifier.py on several processes, with a checkpoint each epoch.

    mpiexec -n 2 python examples/distributed_classifier.py FOLDER --checkpoint run.pt

It needs the extra `distributed`, and a FOLDER of IDX files as that example does. Run it again
with more --epochs, on any number of ranks, and it goes on from the checkpoint.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from image_classifier import BATCH, BadData, accuracy, load, make_model

import tinytensor as torch
from tinytensor import distributed as dist
from tinytensor.nn import functional as F
from tinytensor.nn.parallel import DistributedDataParallel
from tinytensor.utils.data import DataLoader, DistributedSampler, Subset, TensorDataset


def shared_accuracy(model: torch.nn.Module, test: TensorDataset) -> float:
    """Each rank tests its own share. A sampler would repeat images to make the shares equal."""
    share = Subset(test, range(dist.get_rank(), len(test), dist.get_world_size()))
    right = torch.tensor(round(accuracy(model, share) * len(share)) if len(share) else 0)
    dist.all_reduce(right)
    return right.item() / len(test)


def train(training: TensorDataset, test: TensorDataset, epochs: int, path: Path | None) -> None:
    torch.manual_seed(0)
    classes = 1 + max(int(dataset.tensors[1].max()) for dataset in (training, test))
    _, height, width = training[0][0].shape
    model = torch.nn.SyncBatchNorm.convert_sync_batchnorm(make_model(height, width, classes))
    optimizer, done = torch.optim.AdamW(model.parameters(), lr=2e-3), 0
    if path is not None and path.exists():
        saved = torch.load(path)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["epochs"]

    parallel, sampler = DistributedDataParallel(model), DistributedSampler(training)
    batches = DataLoader(training, batch_size=BATCH, sampler=sampler)
    for epoch in range(done + 1, epochs + 1):
        sampler.set_epoch(epoch)
        parallel.train()
        for images, labels in batches:
            loss = F.cross_entropy(parallel(images / 255), labels)
            optimizer.zero_grad()
            loss.backward()  # which also averages the gradients over the ranks
            optimizer.step()
        score = shared_accuracy(model, test)
        if dist.get_rank() == 0:
            print(f"epoch {epoch}  ranks {dist.get_world_size()}  accuracy {score:.2%}", flush=True)
            if path is not None:
                state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
                torch.save({**state, "epochs": epoch}, path)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where the four IDX files are")
    parser.add_argument("--epochs", type=int, default=2, help="passes in all (default: 2)")
    parser.add_argument("--checkpoint", type=Path, help="a file that every rank can read")
    options = parser.parse_args()
    dist.init_process_group()
    try:
        training, test = load(options.folder)
    except (BadData, OSError) as error:
        sys.exit(f"error: {error}")
    train(training, test, options.epochs, options.checkpoint)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
