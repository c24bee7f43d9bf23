"""Cases for whole models: one training step, or one forward pass."""

from __future__ import annotations

from collections.abc import Callable

from . import networks
from .networks import Module
from .steps import Case, Input, Library, Step, Tensor, integers, make

Network = Callable[[Library], Module]


def descend(optimizer: Module, loss_of_batch: Step) -> Step:
    def step() -> Tensor:
        optimizer.zero_grad()
        (loss := loss_of_batch()).backward()
        optimizer.step()
        return loss

    return step


def train(network: Network, input: Input, labels: Input, *, sgd: bool = False) -> Case:
    """The rate is low, so that a thousand steps on one batch still have gradients to work on."""

    def case(lib: Library) -> Step:
        model, batch, targets = network(lib), make(lib, input), make(lib, labels)
        criterion, weights = lib.nn.CrossEntropyLoss(), model.parameters()
        optimizer = lib.optim.SGD(weights, 1e-5, 0.9) if sgd else lib.optim.AdamW(weights, 1e-5)
        return descend(optimizer, lambda: criterion(model(batch), targets))

    return case


def train_on_text(network: Network, vocabulary: int, batch: int, length: int) -> Case:
    def flattened(lib: Library) -> Module:
        return lib.nn.Sequential(network(lib), lib.nn.Flatten(0, 1))

    tokens, labels = integers(vocabulary, batch, length), integers(vocabulary, batch * length)
    return train(flattened, tokens, labels)


def infer(network: Network, input: Input) -> Case:
    def case(lib: Library) -> Step:
        model, batch = network(lib).eval(), make(lib, input)
        return lib.inference_mode()(lambda: model(batch))

    return case


def larger_gpt(lib: Library) -> Module:
    return networks.gpt(lib.nn, vocabulary=6000, width=512, heads=8, depth=4)


def decode_one_token(lib: Library) -> Step:
    model, token = larger_gpt(lib).eval(), lib.tensor([[17]])
    caches = [(lib.randn(1, 8, 300, 64), lib.randn(1, 8, 300, 64)) for _ in model.blocks]
    return lib.no_grad()(lambda: model(token, caches))


def burgers_equation(lib: Library) -> Step:
    """Trains a net u(x, t) towards u_t + u u_x = 0.01 u_xx, so the loss holds second gradients."""
    model = networks.perceptron(lib.nn, lib.nn.Tanh, 2, 40, 40, 40, 40, 1)
    x, t = (lib.rand(600, 1, requires_grad=True) for _ in range(2))

    def residual() -> Tensor:
        u = model(lib.cat([x, t], dim=1))
        u_x, u_t = lib.autograd.grad(u, (x, t), lib.ones_like(u), create_graph=True)
        (u_xx,) = lib.autograd.grad(u_x, x, lib.ones_like(u), create_graph=True)
        return (u_t + u * u_x - 0.01 * u_xx).square().mean()

    return descend(lib.optim.Adam(model.parameters(), 1e-5), residual)


FAMILIES: dict[str, dict[str, Case]] = {
    "models": {
        "mlp_train": train(
            lambda lib: networks.perceptron(lib.nn, lib.nn.ReLU, 600, 400, 200, 20),
            *((100, 600), integers(20, 100)),
        ),
        "cnn_train": train(lambda lib: networks.cnn(lib.nn), (48, 3, 32, 32), integers(10, 48)),
        "resnet18_train": train(
            lambda lib: networks.resnet18(lib.nn), (8, 3, 96, 96), integers(100, 8), sgd=True
        ),
        "resnet18_infer": infer(lambda lib: networks.resnet18(lib.nn), (2, 3, 192, 192)),
        "mobilenet_train": train(
            lambda lib: networks.mobilenet(lib.nn), (8, 3, 96, 96), integers(100, 8), sgd=True
        ),
        "mobilenet_infer": infer(lambda lib: networks.mobilenet(lib.nn), (1, 3, 192, 192)),
        "unet_train": train(
            lambda lib: networks.unet(lib, 4), (3, 3, 80, 80), integers(4, 3, 80, 80)
        ),
        "gpt_train": train_on_text(lambda lib: networks.gpt(lib.nn, 500, 192, 6, 3), 500, 8, 96),
        "gpt_prefill": infer(larger_gpt, integers(6000, 1, 200)),
        "gpt_decode": decode_one_token,
        "lstm_train": train_on_text(
            lambda lib: networks.language_rnn(lib.nn, "LSTM", 120), 120, 24, 40
        ),
        "gru_train": train_on_text(
            lambda lib: networks.language_rnn(lib.nn, "GRU", 120), 120, 24, 40
        ),
        "pinn_train": burgers_equation,
    },
}
