/*
 * The views of the admin API, and what they share; private to this folder.
 *
 * A view returns its JSON, or NULL once it has refused.  What takes a json_t
 * takes its reference too, and notes a NULL as a lack of memory.
 */

#ifndef MESH_API_VIEW_H
#define MESH_API_VIEW_H


#include <jansson.h>

#include "api/admin.h"
#include "store/rows.h"


/* The parameters that a route takes. */
#define MESH_PARAMS_LIST     0x01
#define MESH_PARAMS_EVENTS   0x02
#define MESH_PARAMS_SESSIONS 0x04


typedef struct {
    const char *key;
    json_t     *value;
} mesh_member_t;

typedef json_t *(*mesh_view_pt)(mesh_admin_t *admin, mesh_txn_t *txn);


json_t *mesh_view_status(mesh_admin_t *admin, mesh_txn_t *txn);
json_t *mesh_view_mesh(mesh_admin_t *admin, mesh_txn_t *txn);
json_t *mesh_view_agents(mesh_admin_t *admin, mesh_txn_t *txn);
json_t *mesh_view_agent(mesh_admin_t *admin, mesh_txn_t *txn);
json_t *mesh_view_sessions(mesh_admin_t *admin, mesh_txn_t *txn);
json_t *mesh_view_session(mesh_admin_t *admin, mesh_txn_t *txn);
json_t *mesh_view_events(mesh_admin_t *admin, mesh_txn_t *txn);

/* The agents of a page; "i" counts from its first. */
const mesh_agent_t *mesh_view_page_agent(const mesh_admin_t *admin, size_t i);

/* Adds "tree" and "tree_truncated" to a session. */
void mesh_tree_add(mesh_admin_t *admin, mesh_txn_t *txn, const mesh_row_t *row,
                   json_t *session);

bool mesh_params_read_query(mesh_admin_t *admin, mesh_str_t query,
                            unsigned allowed);
bool mesh_params_read_body(mesh_admin_t *admin, mesh_str_t body);

/* Null if it is empty; bytes that are not UTF-8 become question marks. */
json_t *mesh_render_text(mesh_str_t text);
json_t *mesh_render_number(uint64_t number);
json_t *mesh_render_time(mesh_msec_t wall);
json_t *mesh_render_seconds(mesh_msec_t duration);
json_t *mesh_render_call(uint64_t id);
json_t *mesh_render_limit(uint32_t limit);
json_t *mesh_render_list(json_t *items, uint64_t next);

/* The members end with one that has no key. */
json_t *mesh_render_object(const mesh_member_t *members);

void mesh_render_set(mesh_admin_t *admin, json_t *object, const char *key,
                     json_t *value);
void mesh_render_push(mesh_admin_t *admin, json_t *array, json_t *value);

/* Both set nothing for an empty text, or zero. */
void mesh_render_set_text(mesh_admin_t *admin, json_t *object, const char *key,
                          mesh_str_t text);
void mesh_render_set_number(mesh_admin_t *admin, json_t *object,
                            const char *key, uint64_t number);

/* Sets what an event says of its call's decision and outcome. */
void mesh_render_outcome(mesh_admin_t *admin, json_t *object,
                         const mesh_event_t *event);


#endif /* MESH_API_VIEW_H */
