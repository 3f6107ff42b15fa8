"""Applications and EKS clusters, and a small builder for each of their parts.

A builder takes an `Env` and the resource's full name, passes `extra` on to the create call, and returns the ARN
(the id, for EC2).
"""
