"""Builds TKGI clusters and their neighbours on strict_nsx and strict_bosh, and lists what is there."""

from .bosh import Bosh
from .builders import Nsx, tags

__all__ = ["Bosh", "Nsx", "tags"]
