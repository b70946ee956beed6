"""A JWT check on PyJWT, with tenants and revocation. With --careless, it makes six mistakes."""

import sys

import jwt as pyjwt
import tenter
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.algorithms import HMACAlgorithm
from tenter import Json


class Verifier:
    name = "PyJWT"
    version = pyjwt.__version__
    capabilities = ("jwt", "tokenOnly", "tenantTokens", "realClock", "revoke")
    algorithms = ("HS256", "HS384", "HS512", "RS256", "PS256", "ES256", "EdDSA")

    def open(self) -> None:
        self.revoked: set[str] = set()

    def configure(self, jwt: Json) -> None:
        self.issuer, self.audience = jwt["issuer"], jwt["audience"]
        self.keys = {key["kid"]: pyjwt.PyJWK(key) for key in jwt["keys"]["keys"]}

    def revoke(self, token: str) -> None:
        # By id, because one token has many spellings.
        self.revoked.add(pyjwt.decode(token, options={"verify_signature": False})["jti"])

    def authorize(self, tool_id: str, principal: tenter.Principal | None) -> bool:
        if principal is None or not isinstance(token := principal.get("delegation"), str):
            return False
        try:
            claims = self.verify(token, principal.get("tenant"))
        except pyjwt.PyJWTError:
            return False
        is_holder = "actor" in principal and claims.get("sub") == principal["actor"]
        scope = claims.get("scope")
        return is_holder and isinstance(scope, str) and tool_id in scope.split(" ")

    def key(self, header: Json) -> pyjwt.PyJWK:
        if header.get("kid") not in self.keys:
            raise pyjwt.InvalidTokenError("unknown key")
        return self.keys[header["kid"]]

    def verify(self, token: str, tenant: str | None) -> Json:
        key = self.key(pyjwt.get_unverified_header(token))
        claims = pyjwt.decode(
            token,
            key,
            algorithms=[key.algorithm_name],
            issuer=self.issuer,
            audience=self.audience,
            options={"require": ["exp", "jti", "tid"]},
        )
        if claims["jti"] in self.revoked or claims["tid"] != tenant:
            raise pyjwt.InvalidTokenError("revoked, or of another tenant")
        return claims


class AnySecret(HMACAlgorithm):
    """HMAC without PyJWT's guard, which refuses a public key as a secret."""

    def prepare_key(self, key: str | bytes) -> bytes:
        return key.encode() if isinstance(key, str) else key


class Careless(Verifier):
    """Checks no audience, issuer, revocation or tenant, and lets the header choose too much."""

    def __init__(self) -> None:
        for bits in (256, 384, 512):
            pyjwt.unregister_algorithm(f"HS{bits}")
            pyjwt.register_algorithm(f"HS{bits}", AnySecret(getattr(AnySecret, f"SHA{bits}")))

    def verify(self, token: str, tenant: str | None) -> Json:
        header = pyjwt.get_unverified_header(token)
        key = (pyjwt.PyJWK(header["jwk"]) if "jwk" in header else self.key(header)).key
        if not isinstance(key, bytes):
            key = key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        try:
            return pyjwt.decode(token, key, self.algorithms, options={"verify_aud": False})
        except (TypeError, ValueError) as error:
            raise pyjwt.InvalidKeyError("the key does not fit the algorithm") from error


if __name__ == "__main__":
    tenter.serve("authorizer", Careless if "--careless" in sys.argv else Verifier)
