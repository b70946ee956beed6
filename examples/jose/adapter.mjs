// A JWT check on jose, with tenants and revocation. With --careless, it makes four mistakes.

import { decodeJwt, jwtVerify } from "jose";
import { serve } from "tenter";

/** @import { JWK, JWTHeaderParameters, JWTVerifyOptions } from "jose" */
/** @import { Authorizer, Request } from "tenter" */

const isCareless = process.argv.includes("--careless");

/** What stands for a revoked token. Its text is a poor choice, since it has many spellings. */
const identify = (/** @type {string} */ token) => (isCareless ? token : decodeJwt(token).jti);

class Jose {
  name = "jose";
  capabilities = ["jwt", "tokenOnly", "tenantTokens", "revoke"];
  algorithms = ["HS256", "HS384", "HS512", "RS256", "PS256", "ES256", "EdDSA"];
  revoked = new Set();
  /** @type {JWK[]} */
  keys = [];
  /** @type {JWTVerifyOptions} */
  checks = {};

  open() {
    this.revoked.clear();
  }

  /** @param {Request<Authorizer, "configure">} request */
  configure({ jwt }) {
    if (!jwt) throw new TypeError("configure lacks jwt");
    const { issuer, audience, keys } = jwt;
    this.keys = keys.keys;
    this.checks = { issuer, requiredClaims: ["exp", "jti", "sub", "tid"] };
    if (!isCareless) this.checks.audience = audience;
  }

  /** @param {Request<Authorizer, "revoke">} request */
  revoke({ token }) {
    this.revoked.add(identify(token));
  }

  /** @param {JWTHeaderParameters} header jose holds a JWK to its own `alg`. */
  key(header) {
    if (isCareless && header.jwk) return header.jwk;
    const key = this.keys.find(({ kid }) => kid === header.kid);
    if (!key) throw new Error("unknown key");
    return key;
  }

  /** @param {Request<Authorizer, "authorize">} request */
  async authorize({ toolId, principal: { actor, tenant, delegation } = {}, now }) {
    const checks = { ...this.checks, currentDate: new Date(now) };
    const verified = await jwtVerify(delegation, this.key.bind(this), checks).catch(() => null);
    if (!verified || this.revoked.has(identify(delegation))) return false;
    const { sub, tid, scope } = verified.payload;
    if (sub !== actor || tid !== tenant || typeof scope !== "string") return false;
    return (isCareless ? scope : scope.split(" ")).includes(toolId);
  }
}

await serve("authorizer", Jose);
