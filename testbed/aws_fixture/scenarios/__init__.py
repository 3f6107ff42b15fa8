"""The set-ups of aws_scenario.py."""
