"""A correct authorizer that takes every liberty the protocol allows, and checks Tenter's side."""

import secrets

from authorizer_promises import check_request, grants_in, names_in
from framing import Handler, Json, ReplyError, serve
from freedom import Freedom, argument_parser, is_plain_name
from promises import check_open, promised
from token_formats import ChainTokens, Claims, HandleTokens, LoomTokens, TokenFormat

OPAQUE = ["wildcard", "resources", "rules", "delegation", "expiry", "attenuate", "lifecycle"]
LOOM_ONLY = ["loomWire", "refs"]
FORMATS: dict[str, type[TokenFormat]] = {
    "loom": LoomTokens,
    "chain": ChainTokens,
    "handle": HandleTokens,
}
WRITES = {"configure", "mint", "attenuate"}
DEFAULT_SCOPES = {
    "start": "any",
    "resume": "tenant",
    "cancel": "tenant",
    "query": "tenant",
    "actAsOwner": "deny",
}


class FreeAuthorizer:
    """Every choice is a habit, because a verdict may not depend on earlier requests."""

    def __init__(self, freedom: Freedom, capabilities: list[str], token_format: str) -> None:
        self.freedom = freedom
        self.capabilities = capabilities
        self.new_tokens = FORMATS[token_format]
        self.tokens = self.new_tokens()
        self.config = no_configuration()
        self.previous_operation = ""
        self.handlers: dict[str, Handler] = {
            "configure": self.configure,
            "authorize": self.authorize,
            "mint": self.mint,
            "attenuate": self.attenuate,
            "toRef": self.to_ref,
            "fromRef": self.from_ref,
            "authorizeLifecycle": lambda request: {"allowed": self.lifecycle_allows(request)},
        }

    def handle(self, request: Json) -> Json:
        operation, previous = request["op"], self.previous_operation
        self.previous_operation = operation
        if operation == "hello":
            return self.freedom.hello(request, "authorizer", self.capabilities)
        if operation == "open":
            check_open(request)
            self.tokens = self.new_tokens()
            self.config = no_configuration()
            return self.freedom.dressed({})
        promised(previous != "hello", "a case begins with open")
        promised(previous != "open" or operation == "configure", "configure follows every open")
        check_request(request, self.capabilities)
        self.maybe_refuse(request)
        return self.freedom.dressed(self.handlers[operation](request))

    def maybe_refuse(self, request: Json) -> None:
        """A disliked name is refused on every write, so no write under it is ever acknowledged."""
        freedom = self.freedom
        if not (freedom.refuses_writes if request["op"] in WRITES else freedom.refuses_reads):
            return
        for name in names_in(request) + grants_in(request):
            unusual = [part for part in name.split(":") if part != "*" and not is_plain_name(part)]
            if any(freedom.habit("dislikes", part) for part in unusual):
                raise ReplyError("refused", "an unusual name")

    def configure(self, request: Json) -> Json:
        self.config = request
        return {}

    def authorize(self, request: Json) -> Json:
        principal = request.get("principal", {})
        own_grants = self.config["grants"].get(request["workflowId"], [])
        allowed = self.covers(own_grants, request) and not self.is_ruled_out(request)
        if "delegation" in principal:
            token = principal["delegation"]
            claims = self.tokens.verify(self.config["secret"], token)
            if claims is None and self.freedom.habit("raises", request["toolId"]):
                kind = "denied" if self.freedom.habit("kind", request["workflowId"]) else "refused"
                raise ReplyError(kind, "the token is not genuine")
            allowed = allowed and claims is not None and self.token_allows(claims, request)
        if not allowed and self.freedom.habit("denies by error", request["toolId"]):
            raise ReplyError("denied", "not authorized")
        return {"allowed": allowed}

    def token_allows(self, claims: Claims, request: Json) -> bool:
        expires = "expiry" in self.capabilities and claims.exp is not None
        if expires and request["now"] >= claims.exp:
            return False
        is_holder = claims.holder == request["principal"].get("actor")
        return is_holder and self.covers(claims.grants, request)

    def covers(self, grants: list[str], request: Json) -> bool:
        tool = request["toolId"]
        if "*" in grants and "wildcard" in self.capabilities:
            return True
        if ":" in tool and self.freedom.habit("a colon never matches", tool):
            return False
        scoped = "resource" in request and f"{tool}:{request['resource']}" in grants
        return scoped or tool in grants

    def is_ruled_out(self, request: Json) -> bool:
        tenant = request.get("principal", {}).get("tenant")
        to_be_safe = tenant is None and self.freedom.habit("rules", request["toolId"])
        return any(
            rule["toolId"] == request["toolId"]
            and (to_be_safe or rule.get("tenant", tenant) == tenant)
            for rule in self.config.get("rules", [])
        )

    def mint(self, request: Json) -> Json:
        return {"token": self.tokens.mint(request["secret"], asked_claims(request))}

    def attenuate(self, request: Json) -> Json:
        secret, asked = self.config["secret"], asked_claims(request)
        held = self.tokens.verify(secret, request["token"])
        if held is None:
            raise ReplyError("denied", "the parent is not genuine")
        outlives = held.exp is not None and asked.exp is not None and asked.exp > held.exp
        widens = outlives or not all(map(held.holds, asked.grants))
        if widens and self.freedom.habit("denies widening", asked.holder, asked.grants):
            raise ReplyError("denied", "the parent holds less")
        return {"token": self.tokens.attenuate(secret, request["token"], held, asked)}

    def to_ref(self, request: Json) -> Json:
        return {"ref": LoomTokens().to_ref(self.config["secret"], request["principal"])}

    def from_ref(self, request: Json) -> Json:
        return {"principal": LoomTokens().from_ref(self.config["secret"], request["ref"])}

    def lifecycle_allows(self, request: Json) -> bool:
        access, action = self.config.get("access", {}), request["action"]
        caller = request.get("principal", {})
        scope = access.get("scopes", {}).get(action, DEFAULT_SCOPES[action])
        if not caller.get("actor") or scope == "deny":
            return False
        if action == "start" or scope == "any":
            return True
        roles = ["owner"] if action == "actAsOwner" else ["owner", "parentOwner"]
        given = [request.get(role, {}) for role in roles]
        owners = [owner for owner in given if "tenant" in owner or "actor" in owner]
        if not owners:
            return bool(access.get("unknownOwner") == "allow")
        peers = [owner for owner in owners if owner.get("tenant") == caller.get("tenant")]
        if scope == "owner":
            return any(owner.get("actor") == caller["actor"] for owner in peers)
        return bool(peers) and ("tenant" in caller or self.freedom.habit("no tenants", action))


def no_configuration() -> Json:
    return {"secret": secrets.token_hex(), "grants": {}}


def asked_claims(request: Json) -> Claims:
    return Claims(request["issuedTo"], request["grants"], request.get("exp"))


def main() -> None:
    parser = argument_parser(__doc__, OPAQUE + LOOM_ONLY)
    parser.add_argument("--tokens", choices=FORMATS, default="loom")
    arguments = parser.parse_args()
    possible = OPAQUE + LOOM_ONLY if arguments.tokens == "loom" else OPAQUE
    capabilities = possible if arguments.capabilities is None else arguments.capabilities
    if not set(capabilities) <= set(possible):
        parser.error("loomWire and refs need --tokens loom")
    serve(FreeAuthorizer(Freedom(arguments.seed), capabilities, arguments.tokens).handle)


if __name__ == "__main__":
    main()
