/*
 * A request's body, which nginx has read, as one run of bytes.  A body in one
 * piece is used where it lies; any other is copied a slice at a time.
 */

#ifndef NGX_MESH_BODY_H
#define NGX_MESH_BODY_H


#include "nginx/module.h"


/* The most that is copied or scanned before others get their turn. */
#define NGX_MESH_BODY_SLICE ((size_t) 256 * 1024)

#define NGX_MESH_BODY_LARGE ((off_t) 8 * 1024)

#define NGX_MESH_BODY_NOT_PLAIN                                                \
    "its Content-Type names a charset other than UTF-8"


typedef struct {
    mesh_str_t   bytes; /* so far */
    size_t       size;
    u_char      *copy;
    ngx_chain_t *next;
    off_t        offset; /* in the next buffer */
} ngx_mesh_body_t;


/* Such a body costs more to fetch from memory again than a pause saves. */
static ngx_inline ngx_flag_t
ngx_mesh_body_is_large(const ngx_http_request_t *r)
{
    return r->headers_in.content_length_n >= NGX_MESH_BODY_LARGE;
}


/* As ngx_http_read_client_request_body(); "handler" may only post an event. */
ngx_int_t ngx_mesh_body_read(ngx_http_request_t             *r,
                             ngx_http_client_body_handler_pt handler);

/* Whether nginx has all of it still, so that it can be sent again. */
ngx_flag_t ngx_mesh_body_is_whole(ngx_http_request_t *r);

/* Whether its Content-Type would have an agent read it as the gateway does. */
ngx_flag_t ngx_mesh_body_is_plain(ngx_http_request_t *r);

/* For taking a whole body a piece at a time. */
void ngx_mesh_body_start(ngx_http_request_t *r, ngx_mesh_body_t *body);

/* Returns what it copied, less than "size" only at the end; or NGX_ERROR. */
ssize_t ngx_mesh_body_take(ngx_mesh_body_t *body, u_char *to, size_t size);

/* NGX_DECLINED if the body is over "limit", or was not kept. */
ngx_int_t ngx_mesh_body_open(ngx_http_request_t *r, ngx_mesh_body_t *body,
                             size_t limit);

/* NGX_AGAIN after each slice but the last. */
ngx_int_t ngx_mesh_body_fill(ngx_mesh_body_t *body);

/* Gives a copy's memory back before the request ends. */
void ngx_mesh_body_close(ngx_http_request_t *r, ngx_mesh_body_t *body);


#endif /* NGX_MESH_BODY_H */
