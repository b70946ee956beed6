// The events with which a fork begins.

import { ENDINGS } from "./run.mjs";
import { isObject } from "./values.mjs";

/** @import { Event, Json } from "../../../adapters/node/src/index.mjs" */
/** @import { Run } from "./run.mjs" */

/**
 * @param {Run} source
 * @param {{ through?: number }} request
 * @param {boolean} stopsAtApprovals
 */
export function prefixOf(source, { through = Infinity }, stopsAtApprovals) {
  const stop = source.log.findIndex(({ sequence, eventType }) => {
    const isApproval = stopsAtApprovals && eventType === "APPROVAL_GRANTED";
    return sequence > through || isApproval || ENDINGS.has(eventType);
  });
  return stop < 0 ? source.log : source.log.slice(0, stop);
}

/**
 * @param {Run} source
 * @param {Event[]} prefix
 * @param {string} to
 * @param {Json} forker The forker's record, or undefined to act as the owner.
 * @returns {Event[]}
 */
export function copiesOf(source, prefix, to, forker) {
  const isChainMember = source.chain || source.ended === "EXECUTION_CONTINUED";
  const earlierForker = source.log[0].metadata?.forkedBy;
  const marks = {
    forkedFrom: source.execution,
    forkSequence: prefix.length - 1,
    forkChain: isChainMember ? { chainId: to, generation: 0 } : undefined,
    forkedBy: forker ?? (isObject(earlierForker) ? earlierForker : undefined),
    forkActAs: forker ? undefined : "owner",
  };
  return prefix.map((event) => ({
    ...event,
    id: `${to}-${event.sequence}`,
    executionId: to,
    metadata: { ...event.metadata, ...marks },
  }));
}
