"""OpenShift-shaped clusters on strict_gcp, made and listed with Google's own Python client."""
