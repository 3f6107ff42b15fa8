"""A strict local Azure: Resource Manager, Microsoft Graph and the login service."""
