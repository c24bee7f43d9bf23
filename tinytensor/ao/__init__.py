"""Architecture optimization: making trained models smaller and faster."""

from tinytensor._lazy import offer as _offer

_offer(globals())
