/*
 * The relay: where a request goes when its call was refused for want of
 * capacity, or was given up on.  All the calls of that request share it.
 */

#ifndef NGX_MESH_RELAY_H
#define NGX_MESH_RELAY_H


#include "nginx/site.h"


typedef enum {
    NGX_MESH_MOVE_REPLY = 0, /* the speaker's own, or its refusal */
    NGX_MESH_MOVE_AGENT,
    NGX_MESH_MOVE_RESPONSE,
    NGX_MESH_MOVE_DEFER
} ngx_mesh_move_t;

/* Where a request was, to be taken back to. */
typedef struct {
    void     **srv_conf;
    void     **loc_conf;
    ngx_str_t  uri;
    ngx_str_t  args;
    mesh_str_t server;
} ngx_mesh_start_t;

typedef struct {
    ngx_mesh_call_t
        *head; /* whose fallbacks are tried, and whose letter it is */
    ngx_mesh_start_t home;
    size_t           next; /* of those fallbacks */

    /* The move that was chosen last. */
    ngx_mesh_move_t     move;
    const char         *rule;
    const mesh_agent_t *agent;
    ngx_mesh_site_t     site;
    mesh_str_t          response;
    ngx_mesh_call_t    *speaker; /* which is to answer */

    mesh_str_t degraded; /* for Mesh-Degraded */
    uint32_t   letter;

    /* As the caller sent them, credentials and all. */
    mesh_str_t            target;
    ngx_list_part_t       headers;
    ngx_http_headers_in_t known;

    unsigned failed : 1;     /* an agent was given up on */
    unsigned unknown : 1;    /* one that is not idempotent may have acted */
    unsigned served : 1;     /* one that stood in has done it, or may */
    unsigned told : 1;       /* a person has been */
    unsigned backed : 1;     /* the head's backup has had its turn */
    unsigned rerouted : 1;   /* on_exhausted has */
    unsigned error_page : 1; /* the request's flag, while it is on its way */
} ngx_mesh_relay_t;


/* Notes how a call ended, in a relay that it makes if there is none. */
ngx_int_t ngx_mesh_relay_note(ngx_mesh_call_t *call);

/* Chooses the next move.  A call that has none to make gets no relay. */
ngx_int_t ngx_mesh_relay_choose(ngx_mesh_call_t *call);

/* Redirects the request to the chosen agent, as a content handler would. */
ngx_int_t ngx_mesh_relay_divert(ngx_mesh_call_t *call);

/* The request has come to that agent's gate, and is its "call". */
ngx_int_t ngx_mesh_relay_arrive(ngx_mesh_call_t *call);

/* Or nginx has answered it on the way. */
void ngx_mesh_relay_miss(ngx_mesh_call_t *call);

/* Sets the reply's headers and the held body, whether or not it has a relay. */
ngx_int_t ngx_mesh_relay_stage(ngx_mesh_call_t *call);


#endif /* NGX_MESH_RELAY_H */
