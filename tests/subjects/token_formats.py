"""Three token formats behind one interface. Each accepts harmless respellings of a token."""

import base64
import hmac
import json
import re
import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce

from framing import Json, ReplyError

REF_PREFIX = "loom:orch:v2:"
MAX_REF_LENGTH = 8192


@dataclass(frozen=True)
class Claims:
    holder: str
    grants: list[str]
    exp: int | None

    def holds(self, grant: str) -> bool:
        return grant in self.grants or "*" in self.grants

    def narrowed(self, asked: "Claims") -> "Claims":
        """What is asked for and held. Asking for `*` gets all that is held."""
        grants = [grant for grant in asked.grants if self.holds(grant)]
        if "*" in asked.grants and "*" not in grants:
            grants = self.grants
        expiries = [exp for exp in (self.exp, asked.exp) if exp is not None]
        return Claims(asked.holder, grants, min(expiries, default=None))


class TokenFormat(ABC):
    @abstractmethod
    def mint(self, secret: str, claims: Claims) -> object: ...

    @abstractmethod
    def verify(self, secret: str, token: object) -> Claims | None: ...

    def attenuate(self, secret: str, _token: object, held: Claims, asked: Claims) -> object:
        """Derive a child from a token that verified as `held`."""
        return self.mint(secret, held.narrowed(asked))


class HandleTokens(TokenFormat):
    """Random handles into a table, in either letter case."""

    def __init__(self) -> None:
        self.issued: dict[tuple[str, str], Claims] = {}

    def mint(self, secret: str, claims: Claims) -> str:
        handle = secrets.token_hex(16)
        self.issued[secret, handle] = claims
        return handle

    def verify(self, secret: str, token: object) -> Claims | None:
        return self.issued.get((secret, token.strip().lower())) if isinstance(token, str) else None


class ChainTokens(TokenFormat):
    """Macaroon style: `nonce~caveat~...~mac`, where each part's MAC keys the next.

    A caveat is stored as it was asked for, and narrows only when the token is verified.
    """

    def mint(self, secret: str, claims: Claims) -> str:
        nonce = secrets.token_bytes(8)
        return self.extended([nonce], mac(secret.encode(), nonce), claims)

    def attenuate(self, _secret: str, token: object, _held: Claims, asked: Claims) -> str:
        *parts, tag = map(lenient_base64, str(token).split("~"))
        return self.extended(parts, tag, asked)

    def extended(self, parts: list[bytes], tag: bytes, claims: Claims) -> str:
        caveat = json.dumps(vars(claims)).encode()
        return "~".join(map(base64url, [*parts, caveat, mac(tag, caveat)]))

    def verify(self, secret: str, token: object) -> Claims | None:
        if not isinstance(token, str):
            return None
        *parts, tag = map(lenient_base64, token.split("~"))
        caveats = parts[1:]
        if not caveats or not hmac.compare_digest(tag, reduce(mac, parts, secret.encode())):
            return None
        return reduce(Claims.narrowed, [Claims(**json.loads(caveat)) for caveat in caveats])


class LoomTokens(TokenFormat):
    """The tokens and refs of docs/formats.md, without those whose signed text is ambiguous."""

    def mint(self, secret: str, claims: Claims) -> Json:
        if is_ambiguous(claims):
            raise ReplyError("refused", "the signed text would be ambiguous")
        token: Json = {"grants": claims.grants, "issuedTo": claims.holder}
        if claims.exp is not None:
            token["exp"] = claims.exp
        return {**token, "sig": loom_signature(secret, claims).hex()}

    def verify(self, secret: str, token: object) -> Claims | None:
        if not isinstance(token, dict) or not isinstance(token.get("sig"), str):
            return None
        claims = loom_claims(token.get("issuedTo"), token.get("grants"), token.get("exp"))
        if claims is None:
            return None
        genuine = hmac.compare_digest(lenient_hex(token["sig"]), loom_signature(secret, claims))
        return claims if genuine else None

    def to_ref(self, secret: str, principal: Json) -> str | None:
        claims = self.verify(secret, principal.get("delegation"))
        if claims is None or claims.holder != principal.get("actor"):
            return None
        if "tenant" in principal or "onBehalfOf" in principal:
            return None
        members: Json = {"a": claims.holder, "g": utf16_sorted(claims.grants)}
        if claims.exp is not None:
            members["e"] = claims.exp
        body = base64url(json.dumps(members, ensure_ascii=False, separators=(",", ":")).encode())
        ref = f"{REF_PREFIX}{body}.{base64url(ref_mac(secret, body))}"
        return ref if len(ref) <= MAX_REF_LENGTH else None

    def from_ref(self, secret: str, ref: str) -> Json | None:
        if not ref.startswith(REF_PREFIX) or ref.count(".") != 1:
            return None
        body, tag = ref.removeprefix(REF_PREFIX).split(".")
        if not hmac.compare_digest(lenient_base64(tag), ref_mac(secret, body)):
            return None
        try:
            members = json.loads(lenient_base64(body))
        except ValueError:
            return None
        if not isinstance(members, dict):
            return None
        claims = loom_claims(members.get("a"), members.get("g"), members.get("e"))
        if claims is None:
            return None
        return {"actor": claims.holder, "delegation": self.mint(secret, claims)}


def loom_claims(holder: object, grants: object, exp: object) -> Claims | None:
    if not isinstance(holder, str) or not isinstance(grants, list):
        return None
    if not all(isinstance(grant, str) for grant in grants):
        return None
    if isinstance(exp, bool) or not isinstance(exp, int | None):
        return None
    claims = Claims(holder, grants, exp)
    return None if is_ambiguous(claims) else claims


def is_ambiguous(claims: Claims) -> bool:
    return "\n" in claims.holder or not all(re.fullmatch(r"[^,\n]+", g) for g in claims.grants)


def loom_signature(secret: str, claims: Claims) -> bytes:
    lines = [claims.holder, ",".join(utf16_sorted(claims.grants))]
    if claims.exp is not None:
        lines.append(f"exp={claims.exp}")
    return mac(secret.encode(), "\n".join(lines).encode())


def ref_mac(secret: str, body: str) -> bytes:
    return mac(mac(secret.encode(), b"loom:orch:ref-key:v1"), f"loom:orch:ref:v1|{body}".encode())


def utf16_sorted(grants: list[str]) -> list[str]:
    return sorted(grants, key=lambda grant: grant.encode("utf-16-be"))


def mac(key: bytes, message: bytes) -> bytes:
    return hmac.digest(key, message, "sha256")


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def lenient_base64(text: str) -> bytes:
    """Take either alphabet, and drop other characters and spare bits."""
    digits = re.sub(r"[^A-Za-z0-9+/_-]", "", text)
    return base64.urlsafe_b64decode((digits[:-1] if len(digits) % 4 == 1 else digits) + "==")


def lenient_hex(text: str) -> bytes:
    """Take either case, and stop at the first pair that is not hex."""
    digits = re.split(r"[^0-9a-fA-F]", text)[0]
    return bytes.fromhex(digits[: len(digits) // 2 * 2])
