/*
 * Screening a handoff: whether it breaks its agent's rules, and whether a
 * person must see it first.
 */

#ifndef MESH_CORE_SCREEN_H
#define MESH_CORE_SCREEN_H


#include "core/session.h"
#include "policy/policy.h"


typedef struct {
    const char *breach; /* the key of the rule that it breaks; or NULL */
    uint32_t    fired;  /* a bit for each review whose "when" fires */
} mesh_screening_t;


/*
 * "scan" is finished, for the screen's fields; it is NULL if an agent could
 * read the body otherwise than the scanner.  A breach adds a phrase to "why",
 * which quotes none of the body's values.
 */
mesh_screening_t mesh_screen_run(const mesh_screen_t    *screen,
                                 const mesh_json_scan_t *scan, mesh_buf_t *why);

/*
 * A bit for each review that reads a field which the gateway has filled in.
 * "filled" has their names, each with a NUL after it.
 */
uint32_t mesh_screen_distrust(const mesh_screen_t *screen, mesh_str_t filled);

/* The first that fired and that "dice", a random number, samples; or NULL. */
const mesh_review_t *mesh_screen_pick(const mesh_screen_t *screen,
                                      uint32_t fired, uint64_t dice);

/* Why it fired, as a sentence that quotes none of the body's values. */
void mesh_screen_explain(const mesh_review_t    *review,
                         const mesh_json_scan_t *scan, mesh_buf_t *out);

/* Likewise for one that fired only because it reads a filled-in field. */
void mesh_screen_explain_filled(const mesh_review_t *review, mesh_buf_t *out);

/* Whether enough other agents have succeeded for a call to this one. */
bool mesh_screen_has_progress(const mesh_policy_t  *policy,
                              const mesh_agent_t   *agent,
                              const mesh_session_t *session);

/*
 * Whether a corrected handoff meets the agent's rules and, unless "route" is
 * NULL, a condition of that.  If not, it adds a sentence to "why".
 */
bool mesh_screen_vet(const mesh_agent_t *agent, const mesh_route_t *route,
                     mesh_str_t handoff, mesh_buf_t *why);


#endif /* MESH_CORE_SCREEN_H */
