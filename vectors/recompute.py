"""Recompute every known-answer vector from the rules in docs/formats.md.

Usage: python recompute.py [FOLDER]. Prints each vector that disagrees, and exits 1 if any does.
"""

import base64
import hmac
import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

REF_PREFIX = "loom:orch:v2:"


def utf16_sorted(grants: list[str]) -> list[str]:
    return sorted(grants, key=lambda grant: grant.encode("utf-16-be"))


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def well_typed(holder: object, grants: object, exp: object) -> bool:
    strings = isinstance(grants, list) and all(isinstance(text, str) for text in [holder, *grants])
    return strings and isinstance(exp, int)


def genuine(secret: str, token: object) -> bool:
    if not isinstance(token, dict) or not {"issuedTo", "grants"} <= token.keys():
        return False
    holder, grants = token["issuedTo"], token["grants"]
    if not well_typed(holder, grants, token.get("exp", 0)):
        return False
    if "\n" in holder or any(not grant or "," in grant or "\n" in grant for grant in grants):
        return False
    text = f"{holder}\n{','.join(utf16_sorted(grants))}"
    if "exp" in token:
        text += f"\nexp={token['exp']}"
    return token.get("sig") == hmac.digest(secret.encode(), text.encode(), "sha256").hex()


def token_agrees(vector: Json) -> bool:
    token, tool = vector["token"], vector["toolId"]
    covering = {"*", tool, f"{tool}:{vector['resource']}" if "resource" in vector else tool}
    allowed = (
        genuine(vector["secret"], token)
        and ("exp" not in token or vector["now"] < token["exp"])
        and token["issuedTo"] == vector["actor"]
        and not covering.isdisjoint(token["grants"])
    )
    return allowed is vector["valid"]


def sealed(secret: str, body: str) -> str:
    key = hmac.digest(secret.encode(), b"loom:orch:ref-key:v1", "sha256")
    mac = hmac.digest(key, f"loom:orch:ref:v1|{body}".encode(), "sha256")
    return f"{REF_PREFIX}{body}.{base64url(mac)}"


def restores(secret: str, ref: str) -> bool:
    body = ref.removeprefix(REF_PREFIX).partition(".")[0]
    if ref != sealed(secret, body):
        return False
    try:
        claims = json.loads(base64.urlsafe_b64decode(body + "=="))
    except ValueError:
        return False
    return isinstance(claims, dict) and well_typed(
        claims.get("a"), claims.get("g"), claims.get("e", 0)
    )


def ref_agrees(vector: Json) -> bool:
    secret, ref = vector["secret"], vector["ref"]
    if not vector["valid"]:
        return not restores(secret, ref)
    token = vector["token"]
    claims = {"a": token["issuedTo"], "g": utf16_sorted(token["grants"])}
    if "exp" in token:
        claims["e"] = token["exp"]
    body = base64url(json.dumps(claims, separators=(",", ":"), ensure_ascii=False).encode())
    return genuine(secret, token) and ref == sealed(secret, body) and restores(secret, ref)


def policy_allows(vector: Json) -> bool:
    access, action, caller = vector.get("access", {}), vector["action"], vector.get("principal", {})
    scopes = {"start": "any", "actAsOwner": "deny", **access.get("scopes", {})}
    scope = scopes.get(action, "tenant")
    if not caller.get("actor") or scope == "deny":
        return False
    if action == "start" or scope == "any":
        return True
    roles = ["owner"] if action == "actAsOwner" else ["owner", "parentOwner"]
    owners = [vector[role] for role in roles if {"tenant", "actor"} & set(vector.get(role, {}))]
    if not owners:
        return bool(access.get("unknownOwner") == "allow")
    compared = ["tenant", "actor"] if scope == "owner" else ["tenant"]
    return any(all(owner.get(key) == caller.get(key) for key in compared) for owner in owners)


def policy_agrees(vector: Json) -> bool:
    return policy_allows(vector) is vector["valid"]


def first_of(kind: type, *values: object) -> object:
    return next((value for value in values if isinstance(value, kind)), None)


def fold_agrees(vector: Json) -> bool:
    start = vector["events"][0]
    payload, metadata = start["payload"] or {}, start.get("metadata", {})
    chain = None
    if isinstance(payload.get("chainId"), str) and type(payload.get("generation")) is int:
        members = ("chainId", "generation", "continuedFrom")
        chain = {key: payload[key] for key in members if key in payload}
    folded = {
        "_principal": first_of(dict, metadata.get("forkedBy"), payload.get("principal")),
        "_parent": first_of(str, payload.get("parent")),
        "_chain": first_of(dict, metadata.get("forkChain"), chain),
    }
    return bool(folded == vector["variables"])


def main() -> int:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    checks = {
        "tokens": token_agrees,
        "refs": ref_agrees,
        "policy": policy_agrees,
        "folds": fold_agrees,
    }
    mismatches = 0
    for kind, agrees in checks.items():
        vectors = json.loads((folder / f"{kind}.json").read_bytes())["vectors"]
        wrong = [vector for vector in vectors if not agrees(vector)]
        for vector in wrong:
            print(f"MISMATCH {vector['id']}: {vector['about']}")
        print(f"{kind}: {len(vectors) - len(wrong)} of {len(vectors)} agree")
        mismatches += len(wrong)
    return 1 if mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
