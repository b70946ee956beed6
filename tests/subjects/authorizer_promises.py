"""What docs/protocol.md promises an authorizer about the requests that it gets."""

import re

from framing import Json
from promises import check_names, check_operation, promised

NEEDS = {
    "configure": None,
    "authorize": None,
    "mint": "delegation",
    "attenuate": "attenuate",
    "toRef": "refs",
    "fromRef": "refs",
    "authorizeLifecycle": "lifecycle",
}
FIELD_NEEDS = {"resource": "resources", "rules": "rules", "exp": "expiry", "access": "lifecycle"}
ACTIONS = {"start", "resume", "cancel", "query", "actAsOwner"}
NAME_FIELDS = ["workflowId", "toolId", "resource", "issuedTo", "tenant", "actor", "onBehalfOf"]


def grants_in(request: Json) -> list[str]:
    if request["op"] == "configure":
        return [grant for grants in request["grants"].values() for grant in grants]
    return list(request.get("grants", []))


def names_in(request: Json) -> list[str]:
    """Every name but the grants, and none from inside a token."""
    people = [request.get(role, {}) for role in ("principal", "owner", "parentOwner")]
    holders = [request, *people, *request.get("rules", [])]
    names = [holder[field] for holder in holders for field in NAME_FIELDS if field in holder]
    return [*names, *request["grants"]] if request["op"] == "configure" else names


def check_request(request: Json, declared: list[str]) -> None:
    check_operation(request, NEEDS, declared)
    grants = grants_in(request)
    # A grant may join two names, so its parts are what has a bound.
    check_names([*names_in(request), *(part for grant in grants for part in grant.split(":"))])
    for field, capability in FIELD_NEEDS.items():
        promised(field not in request or capability in declared, f"{field} needs {capability}")
    promised("*" not in grants or "wildcard" in declared, "the grant * needs wildcard")
    if "delegation" in request.get("principal", {}):
        promised("delegation" in declared, "a token needs delegation")
    if "action" in request:
        promised(request["action"] in ACTIONS, "an action is one of five")

    wire = "loomWire" in declared
    for time in (request[field] for field in ("now", "exp") if field in request):
        promised(type(time) is int and abs(time) < 2**53, "times are safe integers")
        promised(wire or time % 1000 == 0, "times are whole seconds without loomWire")
    if "secret" in request:
        promised(re.fullmatch(r"[ -~]+", request["secret"]), "secrets are printable ASCII")
        promised(len(request["secret"]) >= (24 if wire else 32), "secrets are long enough")
