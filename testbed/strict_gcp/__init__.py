"""A stateful stand-in for Google Cloud that refuses, delays and pages, for testing teardowns."""
