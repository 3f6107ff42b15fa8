"""The two ways to follow an operation, and their signed URLs."""

from .account import REGION
from .call import Call, Reply
from .config import Json
from .errors import ApiError, Gap
from .ids import GROUP
from .world import Operation

RETRY_AFTER = 10


def headers(call: Call, operation: Operation, style: str) -> dict[str, str]:
    call.operation = operation
    if not operation.signature:
        signed = f"t=639000000000000000&c={'MIIHhzCC' * 300}&s=SIGNATURE-SECRET{'_x-9' * 80}&h={operation.id[:8]}"
        operation.signature = f"api-version={call.query['api-version']}&{signed}"
    base, tail = f"{call.base}/subscriptions/{call.path.subscription}", f"{operation.id}?{operation.signature}"
    if call.type != GROUP:
        base += f"/providers/{call.type.split('/')[0]}/locations/{REGION}"
    found = call.world.clock.retry_after(RETRY_AFTER)
    if style != "async":
        found["Location"] = f"{base}/{'operationresults' if call.type == GROUP else 'operationResults'}/{tail}"
    if style != "location":
        found["Azure-AsyncOperation"] = f"{base}/operations/{tail}"
    return found


def poll(call: Call) -> Reply:
    operation = call.world.operations.get(call.path.name)
    if not operation:
        raise ApiError(404, "NotFound", f"Operation {call.path.name} not found.")
    if call.request.query_string.decode() != operation.signature:
        raise Gap(400, "InvalidAsyncOperationSignature", "The operation's URL was changed.")
    wait = {} if operation.done else call.world.clock.retry_after(RETRY_AFTER)
    if call.path.kind.endswith("/operations"):
        body: Json = {"name": operation.id, "startTime": operation.started}
        body["status"] = "InProgress" if not operation.done else "Failed" if operation.error else "Succeeded"
        return Reply(body | (operation.error.body() if operation.error else {}), headers=wait)
    if not operation.done:
        return Reply(None, 202, wait | {"Location": f"{call.base}{call.path.text}?{operation.signature}"})
    if operation.error:
        body = operation.error.body()
        return Reply(capitalised(body) if operation.error.details else body, operation.error.status)
    return Reply()


def capitalised(value: Json) -> Json:
    """As a group's failure is reported in https://github.com/MicrosoftDocs/azure-docs/issues/52282."""
    error = value["error"]
    details = [{"Code": None, "Target": it["target"], "Message": it["message"]} for it in error["details"]]
    return {"Error": {"Code": error["code"], "Target": None, "Message": error["message"], "Details": details}}
