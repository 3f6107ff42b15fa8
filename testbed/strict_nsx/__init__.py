"""A stateful stand-in for NSX-T that refuses, delays and pages, for testing teardowns.

`call`, `faults`, `stats`, `service`, `tls` and `web` know nothing of NSX, and also serve strict_bosh.
"""
