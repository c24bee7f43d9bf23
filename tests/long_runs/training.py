"""A small training program that touches much of the library, and the runs that the tests make.

`python -m tests.long_runs.training NAME ARGUMENT ...` prints what a function below returns.
Nothing here imports PyTorch, or any lazy part of tinytensor before it is used.
"""

import gc
import hashlib
import itertools
import json
import os
import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tinytensor as tt


def make_model(seed):
    """Its weights come from a generator of its own, as threads share the default one."""
    nn, source = tt.nn, tt.Generator().manual_seed(seed)
    model = nn.ModuleDict(
        {
            "image": nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU()),
            "lstm": nn.LSTM(8, 8, batch_first=True),
            "attention": nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0, batch_first=True),
            "head": nn.utils.parametrizations.weight_norm(nn.Linear(8, 3)),
        }
    )
    for weight in model.parameters():
        weight.data.uniform_(-0.5, 0.5, generator=source)
    return model


def loss_of(model, images, labels, dropout=0.0, reentrant=False):
    F = tt.nn.functional
    rows = F.interpolate(F.max_pool2d(model.image(images), 2), scale_factor=1.5).mean(3).mT

    def middle(rows):
        return model.attention(F.dropout(model.lstm(rows)[0], dropout))

    rows = tt.utils.checkpoint.checkpoint(middle, rows, use_reentrant=reentrant).float()
    spectrum = tt.fft.rfft(images.flatten(1)).abs().mean()
    spread = tt.linalg.matrix_norm(tt.einsum("bti,btj->bij", rows, rows)).mean()
    with tt.nn.utils.parametrize.cached():
        scores = model.head(rows.mean(1)) + model.head(rows[:, 0])
    return F.cross_entropy(scores, labels) + 1e-3 * spread / spectrum


def batch(seed, largest=8):
    """Images whose number, height and width depend on the seed."""
    sizes, source = random.Random(seed), tt.Generator().manual_seed(seed)
    count, height, width = sizes.randint(2, 6), sizes.randint(4, largest), sizes.randint(4, largest)
    images = tt.randn(count, 2, height, width, generator=source)
    return images, tt.randint(3, (count,), generator=source)


def step(model, optimizer, data, autocast=False, **options):
    with tt.autocast("cpu", enabled=autocast):
        loss = loss_of(model, *data, **options)
    optimizer.zero_grad()
    loss.backward()
    tt.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()


def digest(*modules):
    tensors = [tensor for module in modules for tensor in module.state_dict().values()]
    assert all(tensor.isfinite().all() for tensor in tensors)
    return hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in tensors)).hexdigest()


def train(seed, steps):
    """Each seed has its own mix of the switches that belong to a thread."""
    model = make_model(seed)
    optimizer = tt.optim.AdamW(model.parameters(), lr=1e-2)
    for number in range(steps):
        data = batch(seed * steps + number)
        step(model, optimizer, data, autocast=seed % 2 == 1, reentrant=seed % 4 > 1)
        with tt.inference_mode() if seed % 4 > 1 else tt.no_grad():
            assert not model.head(tt.ones(8)).requires_grad
    return digest(model)


def memory(steps, shapes):
    """After each tenth of a run: objects left in cycles, Python's blocks, resident kilobytes."""
    model, readings = make_model(0), []
    optimizer = tt.optim.AdamW(model.parameters())
    gc.disable()
    for number in range(1, steps + 1):
        data = batch(number % shapes, largest=32)
        step(model, optimizer, data, number % 2 == 1, dropout=0.1, reentrant=number % 3 == 1)
        if number % (steps // 10) == 0:
            sys._clear_type_cache()  # which slowly fills with up to 4,096 names
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            resident = pages * os.sysconf("SC_PAGE_SIZE") // 1024
            readings.append((gc.collect(), sys.getallocatedblocks(), resident))
    return readings


def threads(steps):
    """The results of four threads that start together, and then of each alone."""
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(train, range(4), [steps] * 4))
    return together, [train(seed, steps) for seed in range(4)]


FIRST_USES = [
    lambda x: tt.nn.Linear(2, 2)(x),
    lambda x: tt.nn.functional.interpolate(x[None], scale_factor=2.0),
    lambda x: tt.optim.lr_scheduler.StepLR(tt.optim.SGD([x]), 1) and x,
    lambda x: tt.utils.data.TensorDataset(x)[0][0],
    lambda x: tt.distributions.Normal(x, 1).rsample(),
    lambda x: tt.linalg.inv(x),
    lambda x: x.det(),
    lambda x: tt.special.expit(x),
    lambda x: x.lgamma(),
    lambda x: tt.fft.rfft(x).real,
    lambda x: tt.einsum("ij,jk", x, x),
    lambda x: tt.cdist(x, x + 1),
    lambda x: tt.compile(tt.sin)(x),
    lambda x: tt.autocast("cpu")(tt.mm)(x, x),
]


def use(function):
    leaf = tt.tensor([[2.0, 1.0], [1.0, 3.0]], requires_grad=True)
    function(leaf).sum().backward()
    assert leaf.grad.shape == (2, 2)


def use_in_threads(chance):
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(use, chance.sample(FIRST_USES, len(FIRST_USES))))


def use_through_ctrl_c(chance):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.unraisablehook = lambda details: None  # Python drops an interruption of its own callbacks
    timer = threading.Timer(chance.uniform(0, 0.1), os.kill, (os.getpid(), signal.SIGINT))
    try:
        timer.start()
        for function in chance.sample(FIRST_USES, len(FIRST_USES)):
            use(function)
        timer.join()
    except KeyboardInterrupt:
        pass
    for function in FIRST_USES:
        use(function)


def first_uses(disturbance, rounds):
    """The status of each of many processes that have loaded nothing lazy yet."""
    statuses = []
    for seed in range(rounds):
        if not os.fork():
            globals()[disturbance](random.Random(seed))
            sys.exit()
        statuses.append(os.wait()[1])
    return statuses


SCHEDULES = {
    "AdamW": lambda kinds, optimizer: kinds.OneCycleLR(optimizer, 1e-2, 10**4),
    "SGD": lambda kinds, optimizer: kinds.CyclicLR(optimizer, 1e-3, 1e-2, 3),
    "RMSprop": lambda kinds, optimizer: kinds.CosineAnnealingWarmRestarts(optimizer, 3, 2),
    "NAdam": lambda kinds, optimizer: kinds.SequentialLR(
        optimizer, [kinds.LinearLR(optimizer), kinds.ExponentialLR(optimizer, 0.999)], [3]
    ),
}


class Noisy:
    """A data set that draws random numbers, as augmentation does."""

    def __len__(self):
        return 12

    def __getitem__(self, index):
        return tt.full((2, 6, 6), index / 12) + tt.randn(2, 6, 6), index % 3


def resumable(name, stop, path):
    """Go on from the file at `path`, if there is one, until epoch `stop`; then write it anew."""
    model = make_model(0)
    optimizer = getattr(tt.optim, name)(model.parameters(), lr=1e-2)
    schedule = SCHEDULES[name](tt.optim.lr_scheduler, optimizer)
    average, scaler = tt.optim.swa_utils.AveragedModel(model.image), tt.GradScaler("cpu")
    parts = {"model": model, "average": average, "scaler": scaler}
    parts |= {"optimizer": optimizer, "schedule": schedule}
    workers = 2 if name == "SGD" else 0
    loader = tt.utils.data.DataLoader(Noisy(), 4, shuffle=True, num_workers=workers)
    if os.path.exists(path):
        saved = tt.load(path)
        for key, part in parts.items():
            part.load_state_dict(saved[key])
        tt.set_rng_state(saved["random"])
    else:
        saved = {"epoch": 0}
        tt.manual_seed(0)
    for data in itertools.chain.from_iterable([loader] * (stop - saved["epoch"])):
        optimizer.zero_grad()
        scaler.scale(loss_of(model, *data, dropout=0.2)).backward()
        scaler.step(optimizer)
        scaler.update()
        schedule.step()
        average.update_parameters(model.image)
    states = {key: part.state_dict() for key, part in parts.items()}
    tt.save({**states, "random": tt.get_rng_state(), "epoch": stop}, path)
    return digest(model, average)


def resume_each(stop, folder):
    return [resumable(name, stop, os.path.join(folder, f"{name}.pt")) for name in SCHEDULES]


if __name__ == "__main__":
    arguments = [int(word) if word.isdecimal() else word for word in sys.argv[2:]]
    print(json.dumps(globals()[sys.argv[1]](*arguments)))
