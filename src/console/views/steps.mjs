// A session's events, each told with the rule behind it.

import { h } from "../lib/dom.mjs";
import { eventKey } from "../lib/event.mjs";
import { clock, count, duration, exact, plural } from "../lib/format.mjs";
import { itemLink, letterLink } from "../parts/links.mjs";

/** @type {Record<string, [string, import("../parts/badge.mjs").Tone]>} */
const TYPES = {
  "mesh.call.admitted": ["Admitted", "info"],
  "mesh.call.refused": ["Refused", "bad"],
  "mesh.call.completed": ["Completed", "good"],
  "mesh.call.failed": ["Failed", "bad"],
  "session.created": ["Session begun", "plain"],
  "session.halted": ["Session halted", "bad"],
  "session.resumed": ["Session resumed", "good"],
  "human.input.requested": ["Held for a person", "wait"],
  "human.input.received": ["Decided", "good"],
  "human.input.timeout": ["Deadline missed", "bad"],
  "human.input.dropped": ["No room in the inbox", "bad"],
  "human.call.delivered": ["Delivered", "good"],
  "human.call.undelivered": ["Not delivered", "bad"],
  "breaker.opened": ["Breaker opened", "bad"],
  "breaker.closed": ["Breaker closed", "good"],
  "manager.retry": ["Retried", "warn"],
  "manager.degradation": ["Given to a stand-in", "warn"],
  "manager.escalated": ["Escalated", "warn"],
  "manager.escalation.delivered": ["Target told", "plain"],
  "manager.escalation.delayed": ["Target not yet told", "warn"],
  "manager.escalation.abandoned": ["Target never told", "bad"],
  "deadletter.created": ["Kept as a dead letter", "warn"],
  "deadletter.dropped": ["No room for a dead letter", "bad"],
  "deadletter.replayed": ["Replayed", "good"],
  "deadletter.reopened": ["Replay failed", "bad"],
  "workflow.started": ["Run begun", "plain"],
  "workflow.paused": ["Run waits for a person", "wait"],
  "workflow.resumed": ["Run goes on", "good"],
  "workflow.joined": ["Branches joined", "plain"],
  "workflow.complete": ["Run ended", "plain"],
  "workflow.rollback.started": ["Rollback begun", "warn"],
  "workflow.rollback.complete": ["Rollback ended", "plain"],
  "workflow.step.compensated": ["Undone", "good"],
  "workflow.step.uncompensated": ["Not undone", "bad"],
  "manager.chain.incomplete": ["Not ended in time", "bad"],
  "manager.route.dropped": ["Route dropped", "warn"],
  "manager.route.restored": ["Route back in use", "good"],
  "manager.advice.taken": ["Model's advice taken", "info"],
  "manager.advice.ignored": ["Model's advice ignored", "plain"],
  "manager.advice.failed": ["No advice from the model", "warn"],
  "admin.session.rollback": ["Rollback asked for", "plain"],
  "admin.routes.reset": ["Learned rates reset", "plain"],
  "admin.session.halt": ["Halt asked for", "plain"],
  "admin.session.resume": ["Resume asked for", "plain"],
  "admin.deadletter.replay": ["Replay asked for", "plain"],
  "admin.deadletter.discard": ["Letter discarded", "plain"],
  "admin.agent.rerun": ["Rerun asked for", "plain"],
};

/**
 * The API has a call as refused also if it only waits, or was only observed.
 * @param {any} event
 * @returns {(typeof TYPES)[string]}
 */
function heading({ type, code, enforced }) {
  const waits = code === "ReviewPending";

  if (type === "mesh.call.refused" && enforced === false) {
    return [waits ? "Would be held" : "Would be refused", "warn"];
  }

  if (type === "mesh.call.refused" && waits) {
    return ["Caller told to wait", "wait"];
  }

  return TYPES[type] ?? [type, "plain"];
}

/** @param {any} event */
function particulars(event) {
  const { code, status, attempts, rule, limit, actor } = event;
  const told = event.type.startsWith("manager.escalation.");

  return [
    !told && code && code !== "Operator" && code,
    rule && [told ? "" : "rule ", h("code", {}, rule)],
    limit != null && `limit ${count(limit)}`,
    status && `status ${status}`,
    attempts > 1 && plural(attempts, "attempt"),
    event.duration_ms != null && `took ${duration(event.duration_ms)}`,
    event.delay_ms != null && `after ${duration(event.delay_ms)}`,
    event.tokens && plural(event.tokens, "token"),
    actor && ["by ", h("span", { class: "name" }, actor)],
    event.enforced === false && "observed, not enforced",
    event.gateway && `on ${event.gateway}`,
    event.alone && "alone, without the cluster",
    itemLink(event.item),
    letterLink(event.dead_letter),
  ].filter(Boolean);
}

/**
 * @param {any[]} events
 * @param {boolean} [dated] For events that may lie days apart.
 */
export function steps(events, dated) {
  return h(
    "ol",
    { class: "steps" },
    events.map((event) => {
      const [title, tone] = heading(event);
      const time = dated ? exact(event.time).slice(0, -4) : clock(event.time);

      return h(
        "li",
        { key: eventKey(event), class: tone },
        h(
          "div",
          { class: "steps-head" },
          h("strong", {}, title),
          h("small", { title: exact(event.time) }, time),
        ),
        h(
          "p",
          { class: "muted" },
          particulars(event).map((part, at) => [
            at > 0 && " · ",
            h("span", {}, part),
          ]),
        ),
        event.detail && h("p", {}, event.detail),
      );
    }),
  );
}
