"""Application services: each module makes one of them refuse, delay and list as AWS does."""
