import pytest
import torch

import tinytensor
from tests.harness import T, assert_same, check_kernel, from_torch

pytestmark = pytest.mark.kernel

# Each radix, a recursion beyond L1, odd and long real lines, the four steps, and large primes.
LENGTHS = [1, 2, 6, 35, 127, 400, 1024, 4374, 8192, 20000, 262, 4099]


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_lines_of_any_length(length, dtype):
    reals = torch.randn(19 if length < 2000 else 2, length, dtype=dtype)
    points = torch.complex(reals, torch.randn_like(reals))
    for name, input in [("fft", points), ("ifft", points), ("rfft", reals), ("irfft", points)]:
        ours = getattr(tinytensor.fft, name)(from_torch(input), length, norm="ortho")
        assert_same(ours, getattr(torch.fft, name)(input, length, norm="ortho"))


@pytest.mark.parametrize("shape", [(3, 40, 66), (4200, 3), (2, 131, 5, 12)])
def test_several_dimensions(shape):
    def round_trip(lib, x):
        spectrum = lib.fft.rfftn(x, norm="ortho")
        return lib.view_as_real(spectrum), lib.fft.irfftn(spectrum * 1j, shape, norm="ortho")

    check_kernel(lambda lib, x: lib.cat([t.flatten() for t in round_trip(lib, x)]), T(*shape))


def test_nan_stays_in_its_line():
    lines = tinytensor.ones(5, 8)
    lines[2, 3] = float("nan")
    assert tinytensor.fft.rfft(lines).isnan().any(1).tolist() == [False, False, True, False, False]


def test_quarter_turns_are_exact():
    assert tinytensor.fft.fft(tinytensor.arange(4)).tolist() == [6, -2 + 2j, -2, -2 - 2j]


def test_an_empty_batch_has_an_empty_transform():
    assert tinytensor.fft.rfft(tinytensor.ones(0, 6)).shape == (0, 4)
