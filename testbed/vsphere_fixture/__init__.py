"""Builds and lists vSphere scenarios with VMware's own client. See ../strict_vsphere/README.md."""

from .builders import VCenter
from .cluster import Cluster
from .inventory import inventory

__all__ = ["Cluster", "VCenter", "inventory"]
