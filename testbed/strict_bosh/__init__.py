"""A stateful stand-in for a BOSH Director that queues, locks and forgets, for testing teardowns."""
