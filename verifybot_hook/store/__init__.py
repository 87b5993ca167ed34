"""What is kept between runs: a disposable cache, and the findings that a team has accepted."""

from .accepted import accept, accepted_ids
from .cache import Store
from .checkpoint import Checkpoint

__all__ = ["Checkpoint", "Store", "accept", "accepted_ids"]
