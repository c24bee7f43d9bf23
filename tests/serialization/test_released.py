"""What a release wrote opens whole in every later one. The files in released/ never change.

For a new release, run this file: it adds a checkpoint and a plain pickle under that version.
"""

import pickle
from pathlib import Path

import pytest

import tinytensor as tt
from tinytensor import nn

FOLDER = Path(__file__).parent / "released"
DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
SMALL_VALUES = [tt.Size([2, 3]), tt.device("cuda:1"), tt.bfloat16, tt.strided, tt.channels_last]


def make_model():
    images = [nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.GELU(), nn.MaxPool2d(2), nn.Flatten(2)]
    attention = nn.TransformerEncoderLayer(4, 2, 4, dropout=0.0, batch_first=True)
    return nn.Sequential(*images, nn.Linear(4, 4), attention, nn.LSTM(4, 2, batch_first=True))


def make_training():
    model = make_model()
    optimizer = tt.optim.AdamW(model.parameters(), 0.1, eps=1e-3)
    return [model, optimizer, tt.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)]


def losses(model, optimizer, schedule):
    found = []
    for _ in range(3):
        loss = model(tt.arange(72.0).sin().view(2, 1, 6, 6))[0].exp().sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        found.append(loss.item())
    return found


def write_release():
    tt.manual_seed(0)
    losses(*(training := make_training()))
    base, noted = tt.arange(6.0).view(2, 3), nn.Parameter(tt.ones(2), requires_grad=False)
    noted.note = "frozen"
    contents = {
        "dtypes": {name: tt.arange(2).to(getattr(tt, name)) for name in DTYPES.split()},
        "tensors": [base, base[:, 1], noted, tt.empty(5, device="meta")],
        "small values": SMALL_VALUES,
        "generator": tt.Generator().manual_seed(7),
        "objects": training,
        "states": [part.state_dict() for part in training],
    }
    contents["next losses"] = losses(*pickle.loads(pickle.dumps(training)))
    with open(FOLDER / f"{tt.__version__}.pickle", "xb") as file:
        pickle.dump(contents, file, 4)
    with open(FOLDER / f"{tt.__version__}.pt", "xb") as file:
        tt.save(contents, file)


@pytest.fixture(params=sorted(FOLDER.glob("[0-9]*")), ids=lambda path: path.name)
def contents(request):
    if request.param.suffix == ".pickle":
        return pickle.loads(request.param.read_bytes())
    return tt.load(request.param, weights_only=False)


def test_tensors_and_small_values_are_as_they_were(contents):
    found = {name: (x.dtype, x.tolist()) for name, x in contents["dtypes"].items()}
    assert found == {name: (getattr(tt, name), [0, 1]) for name in DTYPES.split()}
    base, column, noted, meta = contents["tensors"]
    column.zero_()
    assert base.tolist() == [[0, 0, 2], [3, 0, 5]]
    assert (type(noted), noted.requires_grad, noted.note) == (nn.Parameter, False, "frozen")
    assert (meta.is_meta, meta.shape) == (True, (5,))
    assert contents["small values"] == SMALL_VALUES
    sources = contents["generator"], tt.Generator().manual_seed(7)
    assert tt.equal(*[tt.rand(3, generator=source) for source in sources])


def test_a_whole_model_optimizer_and_schedule_train_on(contents):
    assert losses(*contents["objects"]) == pytest.approx(contents["next losses"], rel=1e-4)


def test_their_states_train_on_in_new_objects(contents):
    for part, state in zip(training := make_training(), contents["states"], strict=True):
        part.load_state_dict(state)
    assert losses(*training) == pytest.approx(contents["next losses"], rel=1e-4)


if __name__ == "__main__":
    write_release()
