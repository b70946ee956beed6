// The `variables` of an execution's state, for a query or a snapshot.

import { isObject } from "./values.mjs";

/** @import { Json } from "../../../adapters/node/src/index.mjs" */
/** @import { Freedom } from "./freedom.mjs" */
/** @import { Run } from "./run.mjs" */

/**
 * @param {Run} run
 * @param {Json} record The run's record, encrypted or not.
 * @param {Freedom} freedom
 */
export function variablesOf(run, record, freedom) {
  const { furtherMembers, omitsEmpty } = freedom.habits;
  const plain = { _input: run.input, _step: furtherMembers ? run.step : undefined };
  if (!freedom.declares("records")) return plain;
  return {
    ...plain,
    _principal: isObject(record) ? record : undefined,
    _parent: run.parent,
    _chain: run.chain,
    _approvals: omitsEmpty && run.approvals.length === 0 ? undefined : [...run.approvals],
  };
}
