/*
 * The roster: this gateway's place in the cluster, and who else is there.
 *
 * The server's state is trusted for an epoch.  A server that is new, emptied or
 * promoted begins another, which opens once the gateways have given back what
 * they have on record.
 */

#ifndef NGX_MESH_ROSTER_H
#define NGX_MESH_ROSTER_H


#include "nginx/module.h"


#define NGX_MESH_ROSTER_MAX 256


typedef struct {
    mesh_str_t  name;
    mesh_msec_t seen; /* on the wall clock */
    ngx_flag_t  up;
} ngx_mesh_member_t;


/* The epoch that is open to this gateway; 0 while none is. */
uint64_t ngx_mesh_roster_epoch(void);

/* Whether one is likely to open soon, so that a call had better wait. */
ngx_flag_t ngx_mesh_roster_is_opening(void);

/* A script has found that the epoch is over. */
void ngx_mesh_roster_doubt(uint64_t epoch);

/* The gateway has changed shared state by itself, and owes it to the server. */
void ngx_mesh_roster_owe(void);

/* The others, by name; it lasts until the event loop next turns. */
size_t ngx_mesh_roster_members(const ngx_mesh_member_t **members);

/* This worker's id in the cluster.  "PREFIXworker:ID" exists while it lives. */
mesh_str_t ngx_mesh_roster_worker(void);


#endif /* NGX_MESH_ROSTER_H */
