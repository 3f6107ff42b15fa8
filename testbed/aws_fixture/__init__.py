"""Builds clusters and their neighbours on a loopback AWS, and lists what is there."""
