"""Systems Manager's parameters."""

import json

from ..call import Call, Json, handles
from .store import arn_of


@handles("ssm:DescribeParameters")
def describe(call: Call) -> Json:
    """ParameterMetadata has an ARN, which moto leaves out."""
    result: Json = json.loads(call.forward().get_data())
    for row in result["Parameters"]:
        row["ARN"] = arn_of(call, "ssm", f"parameter/{row['Name'].lstrip('/')}")
    return result
