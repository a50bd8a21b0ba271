#include "nginx/call.h"


#define NGX_MESH_HELD_HEADERS 20


void
ngx_mesh_held_init(ngx_mesh_call_t *call)
{
    ngx_http_request_t *r;

    r = call->request;

    call->held.keepalive = r->keepalive;
    call->held.err_status = r->err_status;
    call->held.nheaders = r->headers_out.headers.part.nelts;
}


static ngx_int_t
ngx_mesh_held_reserve(ngx_mesh_call_t *call, size_t more)
{
    char            *p;
    size_t           size;
    ngx_mesh_held_t *held;

    held = &call->held;

    if (more <= held->size - held->body.len) {
        return NGX_OK;
    }

    size = held->left > 0 ? (size_t) held->left : 2 * held->size;
    size = ngx_max(ngx_min(size, held->limit), held->body.len + more);

    p = ngx_pnalloc(call->request->pool, size);
    if (p == NULL) {
        return NGX_ERROR;
    }

    if (held->size != 0) {
        ngx_memcpy(p, held->body.data, held->body.len);
        (void) ngx_pfree(call->request->pool, (void *) held->body.data);
    }

    held->body.data = p;
    held->size = size;

    return NGX_OK;
}


ngx_int_t
ngx_mesh_held_add(ngx_mesh_call_t *call, ngx_chain_t *in)
{
    size_t           more, n;
    ngx_chain_t     *cl;
    ngx_mesh_held_t *held;

    held = &call->held;

    for (more = 0, cl = in; cl != NULL; cl = cl->next) {
        if (ngx_buf_size(cl->buf) != 0 && !ngx_buf_in_memory(cl->buf)) {
            return NGX_DECLINED;
        }

        more += (size_t) ngx_buf_size(cl->buf);
    }

    if (more > held->limit - held->body.len) {
        return NGX_DECLINED;
    }

    if (ngx_mesh_held_reserve(call, more) != NGX_OK) {
        return NGX_ERROR;
    }

    for (cl = in; cl != NULL; cl = cl->next) {
        n = (size_t) ngx_buf_size(cl->buf);

        if (n != 0) {
            ngx_memcpy((char *) held->body.data + held->body.len, cl->buf->pos,
                       n);
            held->body.len += n;
        }
    }

    return NGX_OK;
}


/* The old lists stay as they are, for a copy of the structure to point into. */

static ngx_int_t
ngx_mesh_held_blank(ngx_mesh_call_t *call)
{
    ngx_uint_t              n;
    ngx_table_elt_t        *before;
    ngx_http_request_t     *r;
    ngx_http_headers_out_t *out;

    r = call->request;
    out = &r->headers_out;

    before = out->headers.part.elts;
    n = ngx_min(call->held.nheaders, out->headers.part.nelts);

    if (ngx_list_init(&out->headers, r->pool, n + NGX_MESH_HELD_HEADERS,
                      sizeof(ngx_table_elt_t))
            != NGX_OK
        || ngx_list_init(&out->trailers, r->pool, 4, sizeof(ngx_table_elt_t))
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    ngx_http_clean_header(r);

    /* what other modules had set before the call is for any reply */

    ngx_memcpy(out->headers.part.elts, before, n * sizeof(ngx_table_elt_t));
    out->headers.part.nelts = n;

    r->keepalive = call->held.keepalive;
    r->err_status = call->held.err_status;
    r->allow_ranges = 0;
    r->single_range = 0;
    r->disable_not_modified = 0;
    r->expect_trailers = 0;

#if (NGX_HTTP_CACHE)
    r->cached = 0;
#endif

    return NGX_OK;
}


ngx_int_t
ngx_mesh_held_set_aside(ngx_mesh_call_t *call)
{
    ngx_mesh_held_t *held;

    held = &call->held;

    if (held->headers == NULL && call->attempt.status != 0) {
        held->headers =
            ngx_palloc(call->request->pool, sizeof(ngx_http_headers_out_t));
        if (held->headers == NULL) {
            return NGX_ERROR;
        }

        *held->headers = call->request->headers_out;
    }

    return ngx_mesh_held_blank(call);
}


void
ngx_mesh_held_restore(ngx_mesh_call_t *call)
{
    if (call->held.headers != NULL) {
        call->request->headers_out = *call->held.headers;
        call->held.headers = NULL;
    }
}


ngx_int_t
ngx_mesh_held_clear(ngx_mesh_call_t *call)
{
    ngx_mesh_held_t *held;

    held = &call->held;

    held->mode = NGX_MESH_HELD_NONE;
    held->body.len = 0;
    held->headers = NULL;
    held->checked = 0;
    held->special = 0;

    return ngx_mesh_held_blank(call);
}
