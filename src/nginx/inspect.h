/*
 * Looking into a reply that is held: for a provider's error, or against the
 * agent's contract; and asking again when that is broken.
 *
 * The functions that return NGX_DONE have parked the call, and are called
 * again.
 */

#ifndef NGX_MESH_INSPECT_H
#define NGX_MESH_INSPECT_H


#include "nginx/input.h"


typedef struct {
    mesh_str_t text; /* the reply's body, decoded; empty if it cannot be */
    mesh_json_scan_t *paused;

    /* Of the input that the agent is asked again with. */
    mesh_str_t key;
    mesh_str_t length; /* empty if it is the caller's, unchanged */
    ngx_uint_t reasks;

    ngx_mesh_input_t original;
} ngx_mesh_inspect_t;


/* Completes the call's outcome. */
ngx_int_t ngx_mesh_inspect_reply(ngx_mesh_call_t *call);

/* Gives the request a new key, and an input that says what was wrong. */
ngx_int_t ngx_mesh_inspect_amend(ngx_mesh_call_t *call);

/* Gives it back the caller's input. */
void ngx_mesh_inspect_restore(ngx_mesh_call_t *call);


#endif /* NGX_MESH_INSPECT_H */
