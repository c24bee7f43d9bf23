import torch

from tests.harness import COMPLEXES, Row, T, Values, call

DTYPES = (torch.int64, torch.float32, torch.float64, *COMPLEXES)
FLAGS = {"dtypes": DTYPES, "tolerance": 4}
SKIP = {"empty": "PyTorch's library fails on an empty batch"}
BY_INPUT = {**SKIP, "strides": "PyTorch orders the dimensions by the input's strides"}


def transforms(name):
    yield Row(
        f"fft.{name}",
        call(T(3, 6)),
        call(T(5, 2), 8, 0, "ortho"),
        call(T(2, 8), 5, norm="forward"),
        bad=[call(T(4), 0), call(T(4), -1), call(T(4), norm="both"), call(T(4), dim=1)],
        kernel=True,
        skip=SKIP,
        **FLAGS,
    )
    yield Row(f"fft.{name}2", call(T(2, 3, 4)), bad=[call(T(4))], skip=BY_INPUT, **FLAGS)
    yield Row(
        f"fft.{name}n",
        call(T(2, 3, 4)),
        call(T(4, 3, 5), (-1, 7), (2, 0), "ortho"),
        bad=[call(T(4), (2, 2)), call(T(4, 4), dim=(0, 0)), call(T(4, 4), (2,), (0, 1))],
        skip=BY_INPUT,
        **FLAGS,
    )


def spectra(*shape):
    return T(*shape, dtype=torch.complex128)


WINDOW = T(6, low=0.5, dtype=torch.float64)

ROWS = [
    *(
        row
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
        for row in transforms(name)
    ),
    Row("fft.fftfreq", call(5), call(4, 0.5), call(0), bad=[call(-1), call(3, dtype=torch.int64)]),
    Row("fft.rfftfreq", call(5), call(4, 0.5, dtype=torch.float64, requires_grad=True)),
    Row("fft.fftshift", call(T(3, 4)), call(T(3, 5), 1)),
    Row("fft.ifftshift", call(T(3, 4)), call(T(3, 5), (1,))),
    Row(
        "stft",
        call(T(2, 20), 8, return_complex=True),
        call(T(20), 8, 3, 5, T(5), pad_mode="constant", normalized=True, return_complex=False),
        call(
            T(20), 8, 3, 4, center=False, onesided=False, return_complex=True, align_to_window=True
        ),
        bad=[
            call(T(20), 8),
            call(T(20), 8, window=T(4), return_complex=True),
            call(T(6), 8, center=False, return_complex=True),
        ],
        skip={**BY_INPUT, "scalar": "a wrong rank is a RuntimeError"},
        **FLAGS,
    ),
    Row(
        "istft",
        call(spectra(2, 5, 7), 8),
        call(spectra(5, 7), 8, 3, 6, WINDOW, normalized=True, length=15),
        call(spectra(6, 4), 6, 2, 6, WINDOW, center=False, length=15, return_complex=True),
        call(spectra(7, 4), 7, 2),
        bad=[
            call(T(5, 7), 8),
            call(spectra(4, 7), 8),
            call(spectra(3, 7), 4, 4, window=Values([0.0, 1.0, 1.0, 1.0])),
        ],
        skip={**SKIP, "scalar": "a wrong rank is a RuntimeError"},
        **FLAGS,
    ),
]
