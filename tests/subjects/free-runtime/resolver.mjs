// The application's resolver, which `config.resolver` describes.

/** @import { Json, Principal } from "../../../adapters/node/src/index.mjs" */

/**
 * @param {{ identity?: boolean, tokens?: Json[], ref?: Principal }} resolver
 * @param {Json} record
 * @returns {Principal | undefined}
 */
export function resolve(resolver, { ref, identity, delegation }) {
  if (ref !== undefined) return resolver.ref;
  if (!resolver.identity) return undefined;
  const token = delegation && resolver.tokens?.find((each) => each?.issuedTo === identity?.actor);
  return { ...identity, delegation: token };
}
