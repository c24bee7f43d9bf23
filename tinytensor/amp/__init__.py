"""Mixed precision: `autocast` chooses each operator's dtype, and `GradScaler` guards gradients."""

from tinytensor.amp.autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from tinytensor.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
