"""Builds clusters on strict_azure with Microsoft's clients, and lists what exists."""

from .builders import Azure

__all__ = ["Azure"]
