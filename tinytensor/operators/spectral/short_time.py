"""The short-time Fourier transform: spectra of overlapping frames of a signal."""

from __future__ import annotations

import warnings

from tinytensor._tensor import Tensor
from tinytensor.operators._operands import is_inexact
from tinytensor.operators.declare import FUNCTIONS, NN_FUNCTIONS, composite, primitive
from tinytensor.operators.spectral.transforms import fft_fft, fft_ifft, fft_irfft, fft_rfft, fit


def _framing(
    name: str, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int]:
    """The hop and the window's length."""
    hop = n_fft // 4 if hop_length is None else hop_length
    width = n_fft if win_length is None else win_length
    if hop < 1 or not 0 < width <= n_fft:
        raise RuntimeError(
            f"{name}: needs 0 < hop_length and 0 < win_length <= n_fft, got {hop}, {width} and "
            f"{n_fft}"
        )
    if window is not None and window.shape != (width,):
        raise RuntimeError(
            f"{name}: the window must have shape ({width},), got {tuple(window.shape)}"
        )
    return hop, width


def _whole_window(window: Tensor | None, width: int, n_fft: int, model: Tensor) -> Tensor:
    """The window in the middle of `n_fft` points. By default it is flat."""
    if window is None:
        window = model.new_ones(width, dtype=model.dtype.to_real())
    spare = n_fft - width
    return NN_FUNCTIONS["pad"](window, (spare // 2, spare - spare // 2)) if spare else window


@composite()
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """The spectra of frames of `n_fft` samples, `hop_length` apart, as (batch, frequency, frame).

    With `center` the signal is padded so that frame t has its middle at `t * hop_length`. With
    `align_to_window` its window starts there, and otherwise the frame itself. A real signal needs
    `return_complex`; if that is false, the two parts make a last dimension.
    """
    if input.ndim not in (1, 2) or not is_inexact(input.dtype):
        raise RuntimeError(
            f"stft: takes a 1-d or 2-d tensor of floating-point or complex numbers, got "
            f"{input.ndim}-d {input.dtype._name}"
        )
    hop, width = _framing("stft", n_fft, hop_length, win_length, window)
    is_complex = input.dtype.is_complex or (window is not None and window.dtype.is_complex)
    if return_complex is None and not is_complex:
        raise RuntimeError("stft: a real signal needs return_complex; pass True")
    if onesided and is_complex:
        raise RuntimeError("stft: the spectrum of a complex signal has no symmetry to halve it by")
    if center and align_to_window is not None:
        raise RuntimeError("stft: align_to_window needs center=False")
    margin = n_fft // 2 if center else (n_fft - width) // 2 if align_to_window else 0
    if margin:
        mode = pad_mode if center else "constant"
        input = NN_FUNCTIONS["pad"](input.unsqueeze(-2), (margin, margin), mode).squeeze(-2)
    if n_fft > input.size(-1):
        raise RuntimeError(f"stft: a frame of {n_fft} does not fit in {input.size(-1)} samples")
    frames = input.unfold(-1, n_fft, hop)
    if window is not None or width < n_fft:
        frames = frames * _whole_window(window, width, n_fft, input)
    transform = fft_fft if is_complex or onesided is False else fft_rfft
    spectra = transform(frames, norm="ortho" if normalized else None).mT
    return FUNCTIONS["view_as_real"](spectra) if return_complex is False else spectra


def _overlap_add(frames: Tensor, hop: int) -> Tensor:
    """Lay the frames `hop` apart and add them up."""
    *batch, count, size = frames.shape
    length = size + hop * (count - 1)
    places = FUNCTIONS["arange"](length, device=frames.device).unfold(0, size, hop)
    flat = frames.flatten(-2)
    return flat.new_zeros(*batch, length).scatter_add_(-1, places.flatten().expand_as(flat), flat)


@primitive()
def _inverse_weights(weights: Tensor) -> Tensor:
    weights._backend.require(
        ~(weights.abs() < 1e-11),
        "istft: the windows leave a sample with no weight, so it cannot be recovered; use a "
        "shorter hop_length, or center=True",
    )
    return weights.reciprocal()


_inverse_weights.gradient(lambda grad, result: -grad * (result * result).conj())


@composite()
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """The signal whose `stft`, with the same arguments, is closest to `input`.

    It is cut off or filled up with zeros to `length`, if that is given.
    """
    if input.ndim not in (2, 3) or not input.dtype.is_complex or input.numel() == 0:
        raise RuntimeError(
            f"istft: takes a complex (batch, frequency, frame) tensor that is not empty, got "
            f"{input.dtype._name} of shape {tuple(input.shape)}"
        )
    hop, width = _framing("istft", n_fft, hop_length, win_length, window)
    onesided = input.size(-2) != n_fft if onesided is None else onesided
    frequencies = n_fft // 2 + 1 if onesided else n_fft
    if input.size(-2) != frequencies:
        raise RuntimeError(f"istft: expected {frequencies} frequencies, got {input.size(-2)}")
    if hop > width:
        raise RuntimeError(f"istft: windows of {width} samples that are {hop} apart leave gaps")
    if onesided and return_complex:
        raise RuntimeError("istft: half a spectrum gives a real signal, but return_complex is set")
    if window is not None and window.dtype.is_complex and not return_complex:
        raise RuntimeError("istft: a complex window needs return_complex=True")
    window = _whole_window(window, width, n_fft, input)
    transform = fft_ifft if return_complex else fft_irfft
    frames = transform(input.mT, n_fft, norm="ortho" if normalized else None) * window
    signal = _overlap_add(frames, hop)
    weights = _overlap_add((window * window).expand(input.size(-1), n_fft), hop)
    margin = n_fft // 2 if center else 0
    kept = slice(margin, len(weights) - margin if length is None else margin + length)
    if kept.stop <= margin:
        raise RuntimeError(f"istft: needs a result of at least 1 sample, got {kept.stop - margin}")
    signal = signal[..., kept] * _inverse_weights(weights[kept])
    if length is not None and length > signal.size(-1):
        warnings.warn(
            f"istft: the frames cover {signal.size(-1)} of {length} samples; the rest are 0",
            stacklevel=2,
        )
        signal = fit(signal, signal.ndim - 1, length)
    return signal
