/*
 * Decisions in words.
 */

#ifndef MESH_CORE_EXPLAIN_H
#define MESH_CORE_EXPLAIN_H


#include "core/admit.h"


/* One sentence that says what to change. */
void mesh_explain_refusal(const mesh_plan_t    *plan,
                          const mesh_verdict_t *verdict, mesh_buf_t *out);

/* One sentence that says what happened. */
void mesh_explain_escalation(const mesh_event_t *event, mesh_buf_t *out);


#endif /* MESH_CORE_EXPLAIN_H */
