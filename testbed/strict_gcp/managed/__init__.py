"""GKE, Dataproc, Cloud SQL and the other managed services. Importing this registers their handlers."""

from . import assets, connections, resources  # noqa: F401
from .kinds import check_enabled

__all__ = ["check_enabled"]
