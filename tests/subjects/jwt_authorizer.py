"""A correct authorizer whose tokens are PyJWT's, and two flags that break it."""

import argparse

import jwt
from framing import Handler, Json, ReplyError, hello, serve

CAPABILITIES = ["wildcard", "resources", "rules", "delegation", "expiry", "attenuate"]
ALGORITHM = "HS256"


class JwtAuthorizer:
    def __init__(self, *, check_signature: bool, check_expiry: bool) -> None:
        self.check_signature = check_signature
        self.check_expiry = check_expiry
        self.config: Json = {}
        self.handlers: dict[str, Handler] = {
            "hello": lambda request: hello(request, "authorizer", "pyjwt", CAPABILITIES),
            "open": lambda _request: self.configure({}),
            "configure": self.configure,
            "authorize": lambda request: {"allowed": self.allows(request)},
            "mint": lambda request: signed(asked_claims(request), request["secret"]),
            "attenuate": self.attenuate,
        }

    def handle(self, request: Json) -> Json:
        return self.handlers[request["op"]](request)

    def configure(self, request: Json) -> Json:
        self.config = request
        return {}

    def allows(self, request: Json) -> bool:
        principal = request.get("principal", {})
        tenant = principal.get("tenant")
        for rule in self.config.get("rules", []):
            if rule["toolId"] == request["toolId"] and rule.get("tenant", tenant) == tenant:
                return False
        if "delegation" in principal:
            claims = self.verified(principal["delegation"])
            if self.check_expiry and "exp" in claims and request["now"] >= claims["exp"] * 1000:
                return False
            if claims["sub"] != principal.get("actor") or not covers(claims["grants"], request):
                return False
        return covers(self.config["grants"].get(request["workflowId"], []), request)

    def attenuate(self, request: Json) -> Json:
        parent, child = self.verified(request["token"]), asked_claims(request)
        if "*" not in parent["grants"]:
            child["grants"] = [grant for grant in child["grants"] if grant in parent["grants"]]
        if expiries := [claims["exp"] for claims in (parent, child) if "exp" in claims]:
            child["exp"] = min(expiries)
        return signed(child, self.config["secret"])

    def verified(self, token: object) -> Json:
        if not isinstance(token, str):
            raise ReplyError("denied", "a JWT is a string")
        try:
            # PyJWT would judge expiry by the wall clock, and the protocol supplies the time.
            claims: Json = jwt.decode(
                token,
                self.config["secret"],
                algorithms=[ALGORITHM],
                options={
                    "verify_signature": self.check_signature,
                    "verify_exp": False,
                    "require": ["sub", "grants"],
                },
            )
        except jwt.InvalidTokenError as error:
            raise ReplyError("denied", type(error).__name__) from error
        if not isinstance(claims["grants"], list) or not isinstance(claims.get("exp", 0), int):
            raise ReplyError("denied", "ill-typed claims")
        return claims


def covers(grants: list[str], request: Json) -> bool:
    tool = request["toolId"]
    scoped = "resource" in request and f"{tool}:{request['resource']}" in grants
    return scoped or tool in grants or "*" in grants


def asked_claims(request: Json) -> Json:
    claims = {"sub": request["issuedTo"], "grants": request["grants"]}
    if "exp" in request:
        claims["exp"] = request["exp"] // 1000
    return claims


def signed(claims: Json, secret: str) -> Json:
    return {"token": jwt.encode(claims, secret, algorithm=ALGORITHM)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-signature-check", action="store_true", help="trust any token")
    parser.add_argument("--ignore-expiry", action="store_true", help="accept dead tokens")
    arguments = parser.parse_args()
    authorizer = JwtAuthorizer(
        check_signature=not arguments.no_signature_check,
        check_expiry=not arguments.ignore_expiry,
    )
    serve(authorizer.handle)


if __name__ == "__main__":
    main()
