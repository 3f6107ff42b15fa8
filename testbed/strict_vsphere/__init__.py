"""A proxy that makes VMware's simulator as strict as vCenter. See README.md."""
