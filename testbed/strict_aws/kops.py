"""The services that only kops uses: Auto Scaling, SQS and EventBridge."""

import contextlib
from functools import partial
from typing import Any

from moto.autoscaling.models import FakeAutoScalingGroup
from moto.core.exceptions import ServiceException

from .call import Call, Json, checks, handles
from .patches import wrap
from .refusals import refuse_if
from .slow import shut_down

DELETING = "Delete in progress"


def launch(old: Any, group: Any, *args: Any) -> None:
    """A group that is being deleted launches nothing, and a failed launch is nobody's error."""
    if getattr(group, "status", None) == DELETING:
        return
    with contextlib.suppress(ServiceException):
        old(group, *args)
    for state in group.instance_states:
        state.instance.nics[0].delete_on_termination = True


wrap(FakeAutoScalingGroup, "replace_autoscaling_group_instances", launch)


@handles("autoscaling:DeleteAutoScalingGroup")
def delete_group(call: Call) -> Json:
    """DeleteAutoScalingGroup: a group with instances needs ForceDelete, and stays listed until they are gone."""
    groups, name = call.backend("autoscaling").autoscaling_groups, call["AutoScalingGroupName"]
    refuse_if(name not in groups, "ValidationError", f"AutoScalingGroup name not found - '{name}' not found")
    group, force = groups[name], call.params.get("ForceDelete")
    if getattr(group, "status", None) == DELETING:
        refuse_if(not force, "ScalingActivityInProgress", "There are scaling activities in progress for that group.")
    elif not group.instance_states:
        del groups[name]
    else:
        refuse_if(not force, "ResourceInUse", "You cannot delete an AutoScalingGroup while there are instances in it.")
        group.status, group.min_size, group.max_size, group.desired_capacity = DELETING, 0, 0, 0
        for state in group.instance_states:
            state.lifecycle_state = "Terminating"
            shut_down(call, state.instance)
        call.clock.later("instance", partial(groups.pop, name, None))
    return {}


@handles("sqs:DeleteQueue")
def delete_queue(call: Call) -> Json:
    """DeleteQueue: "the deletion process takes up to 60 seconds", during which requests may still succeed."""
    sqs = call.backend("sqs")
    queue = sqs.queues.get(call["QueueUrl"].rsplit("/", 1)[-1])
    refuse_if(not queue, "QueueDoesNotExist", "The specified queue does not exist.")
    if not getattr(queue, "deleting", False):
        queue.deleting = True
        call.clock.later("queue", partial(sqs.queues.pop, queue.name, None))
    return {}


@checks("events:DeleteRule", "events:RemoveTargets")
def managed_rule(call: Call) -> None:
    """DeleteRule, RemoveTargets: a rule that a service made needs Force."""
    bus = call.backend("events").event_buses.get(call.params.get("EventBusName", "default").split("/")[-1])
    rule = bus and bus.rules.get(call.params.get("Name") or call["Rule"])
    if rule and rule.managed_by:
        refuse_if(not call.params.get("Force"), "ManagedRuleException", f"The rule is managed by {rule.managed_by}.")
