"""Biscuit tokens, where each block checks the holder, the tool and the time."""

import hashlib
from datetime import timedelta
from importlib.metadata import version

import tenter
from biscuit_auth import (
    Algorithm,
    AuthorizationError,
    AuthorizerBuilder,
    Biscuit,
    BiscuitBuilder,
    BiscuitValidationError,
    BlockBuilder,
    KeyPair,
    PrivateKey,
)
from tenter import Json


def key_pair(secret: str) -> KeyPair:
    seed = hashlib.sha256(secret.encode()).digest()
    # The package's type stubs lack the algorithm.
    key = PrivateKey.from_bytes(seed, Algorithm.Ed25519)  # type: ignore[attr-defined, call-arg]
    return KeyPair.from_private_key(key)


def checks(holder: str, grants: list[str], exp: int | None) -> BlockBuilder:
    """Names are parameters, so that none is ever spliced into Datalog."""
    block = BlockBuilder("check if actor({holder});", {"holder": holder})
    block.add_code("check if tool($tool), {tools}.contains($tool);", {"tools": set(grants)})
    if exp is not None:
        block.add_code("check if now($now), $now < {exp};", {"exp": exp})
    return block


class Biscuits:
    name = "biscuit-python"
    version = version("biscuit-python")
    capabilities = ("tokenOnly", "offline", "expiry")

    def configure(self, secret: str) -> None:
        self.root = key_pair(secret).public_key

    def mint(self, secret: str, issued_to: str, grants: list[str], exp: int | None) -> str:
        builder = BiscuitBuilder()
        builder.merge(checks(issued_to, grants, exp))
        return builder.build(key_pair(secret).private_key).to_base64()

    def attenuate(self, token: Json, issued_to: str, grants: list[str], exp: int | None) -> str:
        # Appending needs no key, but this binding can serialize only a verified token.
        if (parent := self.verified(token)) is None:
            raise tenter.Denied("not a genuine token")
        return parent.append(checks(issued_to, grants, exp)).to_base64()

    def authorize(self, tool_id: str, principal: tenter.Principal | None, now: int) -> bool:
        caller = principal or {}
        if "actor" not in caller or (token := self.verified(caller.get("delegation"))) is None:
            return False
        facts = {"actor": caller["actor"], "tool": tool_id, "now": now}
        request = "actor({actor}); tool({tool}); now({now}); allow if true;"
        builder = AuthorizerBuilder(request, facts)
        # The default of 1 ms denies a good token on a busy machine. The stubs lack these methods.
        limits = builder.limits()  # type: ignore[attr-defined]
        limits.max_time = timedelta(seconds=5)
        builder.set_limits(limits)  # type: ignore[attr-defined]
        try:
            builder.build(token).authorize()
        except AuthorizationError:
            return False
        return True

    def verified(self, token: Json) -> Biscuit | None:
        try:
            return Biscuit.from_base64(token, self.root) if isinstance(token, str) else None
        except BiscuitValidationError:
            return None


if __name__ == "__main__":
    tenter.serve("authorizer", Biscuits)
