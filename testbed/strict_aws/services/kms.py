"""KMS: what a key that is pending deletion refuses."""

from ..call import Call, Json, checks, handles
from ..refusals import refuse_if


@checks(*(f"kms:{it}" for it in ("TagResource", "UntagResource", "EnableKey", "DisableKey", "CreateAlias")))
def pending(call: Call) -> None:
    """Each of these calls lists KMSInvalidStateException."""
    kms = call.backend("kms")
    if key := kms.keys.get(kms.get_key_id(call.params.get("TargetKeyId") or call["KeyId"])):
        refuse_if(key.key_state == "PendingDeletion", "KMSInvalidStateException", f"{key.arn} is pending deletion.")


@handles("kms:ScheduleKeyDeletion")
def schedule(call: Call) -> Json:
    """ScheduleKeyDeletion: the window is 7 to 30 days, and 30 by default."""
    days = call.params.get("PendingWindowInDays", 30)
    refuse_if(not 7 <= days <= 30, "ValidationException", "PendingWindowInDays must be between 7 and 30")
    pending(call)
    call.forward()
    key = call.backend("kms").describe_key(call["KeyId"])
    return {"KeyId": key.arn, "DeletionDate": key.deletion_date, "KeyState": key.key_state, "PendingWindowInDays": days}
