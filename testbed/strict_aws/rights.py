"""An IAM policy for each account's callers, and the region that global services want in a signature."""

import re
from fnmatch import fnmatchcase
from typing import Any
from xml.sax.saxutils import escape

from werkzeug.wrappers import Response

from .call import JSON_SERVICES, AwsError, Call, Json

PREFIXES = {
    "elb": "elasticloadbalancing",
    "elbv2": "elasticloadbalancing",
    "efs": "elasticfilesystem",
    "tagging": "tag",
    "cloudcontrol": "cloudformation",
    "stepfunctions": "states",
}
# S3 User Guide, "Required permissions for Amazon S3 API operations".
S3_ACTIONS = {
    "DeleteObjects": "DeleteObject",
    "GetBucketEncryption": "GetEncryptionConfiguration",
    "HeadBucket": "ListBucket",
    "ListBuckets": "ListAllMyBuckets",
    "ListObjectVersions": "ListBucketVersions",
    "ListObjects": "ListBucket",
    "ListObjectsV2": "ListBucket",
}
CODES = {"ec2": "UnauthorizedOperation", "sns": "AuthorizationError"}
CODES |= dict.fromkeys(JSON_SERVICES, "AccessDeniedException")
# The credential scopes in botocore's endpoints.json.
SIGNING_REGIONS = {
    "iam": {"aws": "us-east-1", "aws-cn": "cn-north-1", "aws-us-gov": "us-gov-west-1"},
    "route53": {"aws": "us-east-1", "aws-cn": "cn-northwest-1", "aws-us-gov": "us-gov-west-1"},
}


def action_of(call: Call) -> str:
    if call.service != "s3":
        return f"{PREFIXES.get(call.service, call.service)}:{call.action}"
    # Naming any version needs this action, even the version "null".
    names_a_version = "versionId" in call.request.args or b"<VersionId>" in call.body
    if call.action.startswith("DeleteObject") and names_a_version:
        return "s3:DeleteObjectVersion"
    return f"s3:{S3_ACTIONS.get(call.action, call.action)}"


def wrong_signature(call: Call) -> Response | None:
    if SIGNING_REGIONS.get(call.service, {}).get(call.partition, call.region) == call.region:
        return None
    return call.failure(AwsError("SignatureDoesNotMatch", "Credential should be scoped to a valid region.", 403))


class Rights:
    """The actions that are allowed in each account, as globs. An account that is not named allows all."""

    def __init__(self, allowed: Any) -> None:
        if not isinstance(allowed, dict) or not all(isinstance(it, list) for it in allowed.values()):
            raise TypeError("expected an object with a list of actions for each account")
        self.allowed: dict[str, list[str]] = allowed

    def allows(self, account: str, action: str) -> bool:
        globs = [*self.allowed.get(account, ["*"]), "sts:GetCallerIdentity"]
        return any(fnmatchcase(action.lower(), glob.lower()) for glob in globs)

    def simulate(self, call: Call) -> Json:
        """SimulatePrincipalPolicy: it takes a user, group or role, and gives a result for each action and resource."""
        if not re.fullmatch(r"arn:[^:]+:(iam|sts)::\d+:(user|group|role)/.+", call["PolicySourceArn"]):
            raise AwsError("InvalidInput", "Invalid Entity Arn: it must be that of a user, group or role.")
        arns = call.params.get("ResourceArns") or ["*"]
        if any(arn != "*" and not re.fullmatch(r"arn:[^:]+:[^:]+:[^:]*:[^:]*:.+", arn) for arn in arns):
            raise AwsError("InvalidInput", f"Invalid resource ARN among {arns}.")
        results = [
            {
                "EvalActionName": action,
                "EvalResourceName": arn,
                "EvalDecision": "allowed" if self.allows(call.account, action) else "implicitDeny",
            }
            for action in call["ActionNames"]
            for arn in arns
        ]
        return {"EvaluationResults": results, "IsTruncated": False}

    def denial(self, call: Call) -> Response | None:
        action = action_of(call)
        if self.allows(call.account, action):
            return None
        if call.name == "s3:DeleteObjects":
            # DeleteObjects: each key is refused by itself, inside a successful reply.
            keys = re.findall("<Key>(.*?)</Key>", call.body.decode())
            errors = [f"<Key>{key}</Key><Code>AccessDenied</Code><Message>{escape(action)}</Message>" for key in keys]
            body = "".join(f"<Error>{error}</Error>" for error in errors)
            return Response(f"<DeleteResult>{body}</DeleteResult>", mimetype="text/xml")
        message = f"The caller is not authorized to perform: {action} because no identity-based policy allows it"
        return call.failure(AwsError(CODES.get(call.service, "AccessDenied"), message, 403))
