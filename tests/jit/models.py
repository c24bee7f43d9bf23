"""Small models of the usual kinds, each with a maker of inputs for a batch size and a length."""

import math

import tinytensor as tt
from tinytensor import nn
from tinytensor._demo.gpt import GPT


class Residual(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(after), nn.BatchNorm2d(after)
        self.shortcut = nn.Conv2d(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        out = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        out += self.shortcut(x)
        return nn.functional.relu(out, inplace=True)


class ResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 5, 2, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1))
        self.layers = nn.Sequential(Residual(4, 4), Residual(4, 8), nn.AdaptiveAvgPool2d(1))
        self.fc = nn.Linear(8, 5)

    def forward(self, x):
        x = self.layers(self.stem(x))
        return self.fc(x.view(x.size(0), -1))


class Tagger(nn.Module):
    def __init__(self, kind, **options):
        super().__init__()
        self.embed, self.head = nn.Embedding(20, 6), nn.LazyLinear(3)
        self.rnn = kind(6, 5, num_layers=2, batch_first=True, **options)

    def forward(self, tokens):
        return self.head(self.rnn(self.embed(tokens))[0])


class MaskedAttention(nn.Module):
    """Attention written out, with a mask in a buffer."""

    def __init__(self):
        super().__init__()
        self.qkv, self.drop = nn.Linear(8, 24), nn.Dropout(0.1)
        self.register_buffer("mask", tt.ones(32, 32).tril().view(1, 1, 32, 32))

    def forward(self, x):
        B, T, C = x.size()
        assert T <= 32, f"{T} is too long"
        q, k, v = (part.view(B, T, 2, C // 2).transpose(1, 2) for part in self.qkv(x).split(C, 2))
        scores = (q @ k.transpose(-2, -1)) * (1 / math.sqrt(k.size(-1)))
        scores = scores.masked_fill(self.mask[:, :, :T, :T] == 0, -math.inf).softmax(-1)
        return (self.drop(scores) @ v).transpose(1, 2).contiguous().view(B, T, C)


def tokens(batch, length):
    return tt.randint(20, (batch, length))


def vectors(batch, length):
    return tt.randn(batch, length, 8)


def encoder():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)


MODELS = {
    "mlp": (
        lambda: nn.Sequential(nn.Flatten(), nn.Linear(6, 9), nn.ReLU(), nn.Linear(9, 2)),
        lambda batch, length: tt.randn(batch, 2, 3),
    ),
    "resnet": (ResNet, lambda batch, length: tt.randn(batch, 3, 16 + length, 16)),
    "lstm": (lambda: Tagger(nn.LSTM), tokens),
    "bidirectional_lstm": (lambda: Tagger(nn.LSTM, bidirectional=True), tokens),
    "gru": (lambda: Tagger(nn.GRU, bidirectional=True), tokens),
    "rnn": (lambda: Tagger(nn.RNN, nonlinearity="relu", bias=False), tokens),
    "gpt": (lambda: GPT(20), tokens),
    "attention": (MaskedAttention, vectors),
    "encoder": (encoder, vectors),
}


def build(name):
    """The model in eval mode, after a pass that has moved its statistics, and its input maker."""
    tt.manual_seed(0)
    make, inputs = MODELS[name]
    model = make()
    model(inputs(4, 5))
    return model.eval(), inputs
