/*
 * Keeping the input and the output of a call to an agent that has "compensate".
 *
 * The functions that return NGX_DONE have parked the call.
 */

#ifndef NGX_MESH_DEED_H
#define NGX_MESH_DEED_H


#include "nginx/module.h"


typedef struct ngx_mesh_deed_s ngx_mesh_deed_t;


/* Gives the call its "deed", unless it needs none; called until it has. */
ngx_int_t ngx_mesh_deed_begin(ngx_mesh_call_t *call);

/* The call is over: if it succeeded, the writer is given its deed. */
void ngx_mesh_deed_settle(ngx_mesh_call_t *call);

/* Has a call whose reply is held wait until its deed is committed. */
ngx_int_t ngx_mesh_deed_await(ngx_mesh_call_t *call);

/* The request is being freed. */
void ngx_mesh_deed_close(ngx_mesh_call_t *call);


#endif /* NGX_MESH_DEED_H */
