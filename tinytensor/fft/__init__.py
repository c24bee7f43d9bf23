"""Discrete Fourier transforms. Each operator is declared in `operators/spectral/`."""

# ruff: noqa: F401 (this file exists to export what it imports)

from tinytensor.operators.spectral.frequencies import fft_fftfreq as fftfreq
from tinytensor.operators.spectral.frequencies import fft_fftshift as fftshift
from tinytensor.operators.spectral.frequencies import fft_ifftshift as ifftshift
from tinytensor.operators.spectral.frequencies import fft_rfftfreq as rfftfreq
from tinytensor.operators.spectral.transforms import fft_fft as fft
from tinytensor.operators.spectral.transforms import fft_fft2 as fft2
from tinytensor.operators.spectral.transforms import fft_fftn as fftn
from tinytensor.operators.spectral.transforms import fft_hfft as hfft
from tinytensor.operators.spectral.transforms import fft_hfft2 as hfft2
from tinytensor.operators.spectral.transforms import fft_hfftn as hfftn
from tinytensor.operators.spectral.transforms import fft_ifft as ifft
from tinytensor.operators.spectral.transforms import fft_ifft2 as ifft2
from tinytensor.operators.spectral.transforms import fft_ifftn as ifftn
from tinytensor.operators.spectral.transforms import fft_ihfft as ihfft
from tinytensor.operators.spectral.transforms import fft_ihfft2 as ihfft2
from tinytensor.operators.spectral.transforms import fft_ihfftn as ihfftn
from tinytensor.operators.spectral.transforms import fft_irfft as irfft
from tinytensor.operators.spectral.transforms import fft_irfft2 as irfft2
from tinytensor.operators.spectral.transforms import fft_irfftn as irfftn
from tinytensor.operators.spectral.transforms import fft_rfft as rfft
from tinytensor.operators.spectral.transforms import fft_rfft2 as rfft2
from tinytensor.operators.spectral.transforms import fft_rfftn as rfftn
