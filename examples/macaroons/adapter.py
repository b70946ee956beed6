"""Macaroons whose caveats are JSON pairs, such as ["holder", "ann"].

With --last-holder-wins, only the last holder caveat is compared with the caller.
"""

import json
import secrets
import sys
from importlib.metadata import version

import tenter
from pymacaroons import MACAROON_V2, Macaroon, Verifier  # type: ignore[import-untyped]
from tenter import Json

LAST_HOLDER_WINS = "--last-holder-wins" in sys.argv


def restrict(macaroon: Macaroon, holder: str, grants: list[str], exp: int | None) -> str:
    for kind, value in {"holder": holder, "tools": grants, "before": exp}.items():
        if value is not None:
            macaroon.add_first_party_caveat(json.dumps([kind, value]))
    return str(macaroon.serialize())


class Macaroons:
    name = "pymacaroons"
    version = version("pymacaroons")
    capabilities = ("tokenOnly", "offline", "expiry")

    def configure(self, secret: str) -> None:
        self.secret = secret

    def mint(self, secret: str, issued_to: str, grants: list[str], exp: int | None) -> str:
        macaroon = Macaroon(identifier=secrets.token_hex(16), key=secret, version=MACAROON_V2)
        return restrict(macaroon, issued_to, grants, exp)

    def attenuate(self, token: Json, issued_to: str, grants: list[str], exp: int | None) -> str:
        try:
            return restrict(Macaroon.deserialize(token), issued_to, grants, exp)
        # On malformed input, pymacaroons raises many types, `Exception` itself among them.
        except Exception as error:
            raise tenter.Denied("not a macaroon") from error

    def authorize(self, tool_id: str, principal: tenter.Principal | None, now: int) -> bool:
        caller = principal or {}
        holders: list[str] = []

        def is_met(caveat: str) -> bool:
            match json.loads(caveat):
                case ["holder", str(holder)]:
                    holders.append(holder)
                    return LAST_HOLDER_WINS or holder == caller.get("actor")
                case ["tools", list(tools)]:
                    return tool_id in tools
                case ["before", int(exp)]:
                    return now < exp
            return False

        verifier = Verifier()
        verifier.satisfy_general(is_met)
        try:
            verifier.verify(Macaroon.deserialize(caller.get("delegation")), self.secret)
        except Exception:
            return False
        return holders[-1] == caller.get("actor")


if __name__ == "__main__":
    tenter.serve("authorizer", Macaroons)
