"""Compute Engine. Importing it registers the handlers."""

from . import create, delete, groups, instances, labels, networks, operations, read  # noqa: F401
