"""Clusters as their makers leave them. Each module names the source from which it was written."""
