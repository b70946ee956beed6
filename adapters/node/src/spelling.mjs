// Finds the member that an adapter's author misspelt, which would turn a check off.

/** What people add to an operation's name, as in `listExecutions` and `delete_execution`. */
const NOUNS = /(execution|event)s?$/;
/** Among shorter names, one letter makes another word. */
const SHORTEST_WITH_A_SLIP = 7;

/**
 * The public member that was probably meant as one of `spellings`.
 * @param {string[]} spellings
 * @param {string[]} members
 */
export function nearMiss(spellings, members) {
  const wanted = spellings.map(stem);
  return members.find(
    (member) => !member.startsWith("_") && wanted.some((right) => alike(right, stem(member))),
  );
}

/** @param {string} name */
const stem = (name) => name.replaceAll("_", "").toLowerCase().replace(NOUNS, "");

/**
 * One letter added, dropped, changed or swapped leaves the same text when one is cut from each.
 * @param {string} right
 * @param {string} written
 */
function alike(right, written) {
  if (right.length < SHORTEST_WITH_A_SLIP) return right === written;
  const shortened = cuts(right);
  return cuts(written).some((cut) => shortened.includes(cut));
}

/** @param {string} name */
const cuts = (name) => [name, ...[...name].map((_, at) => name.slice(0, at) + name.slice(at + 1))];
