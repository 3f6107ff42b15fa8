"""Self-tests. Run them from `testbed/` with `python -m unittest discover -s strict_gcp/tests -t .`."""
