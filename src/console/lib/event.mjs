// Each gateway of a cluster numbers its own events.

/**
 * What tells an event from every other.
 * @param {{ id: number, gateway?: string }} event
 */
export const eventKey = ({ id, gateway }) =>
  gateway ? `${gateway}.${id}` : String(id);
