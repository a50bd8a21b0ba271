#include "nginx/body.h"


/*
 * nginx reads a body on from where its start came with the headers, if there is
 * room for it all.  A large one is lent that room, and so needs no copy.
 */

ngx_int_t
ngx_mesh_body_read(ngx_http_request_t             *r,
                   ngx_http_client_body_handler_pt handler)
{
    off_t                     size;
    ngx_buf_t                *own, *lent;
    ngx_int_t                 rc;
    ngx_http_core_loc_conf_t *clcf;

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);
    own = r->header_in;
    size = r->headers_in.content_length_n;

    if (!ngx_mesh_body_is_large(r) || r->http_version > NGX_HTTP_VERSION_11
        || size > (off_t) clcf->client_body_buffer_size || own == NULL
        || own->pos == own->last || size <= own->end - own->pos)
    {
        return ngx_http_read_client_request_body(r, handler);
    }

    lent = ngx_create_temp_buf(r->pool, (size_t) size);
    if (lent == NULL) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    lent->last = ngx_cpymem(lent->pos, own->pos, own->last - own->pos);

    r->header_in = lent;
    rc = ngx_http_read_client_request_body(r, handler);
    r->header_in = own;

    own->pos += lent->pos - lent->start;

    return rc;
}


ngx_flag_t
ngx_mesh_body_is_whole(ngx_http_request_t *r)
{
    ngx_chain_t *cl;

    if (r->request_body == NULL) {
        return r->headers_in.content_length_n <= 0 && !r->headers_in.chunked
               && !r->discard_body;
    }

    /* a handler that streamed the body, or closed its file, used it up */

    if (r->request_body_no_buffering || r->reading_body
        || r->request_body->rest > 0)
    {
        return 0;
    }

    cl = r->request_body->bufs;

    return cl == NULL || !cl->buf->in_file
           || cl->buf->file->fd != NGX_INVALID_FILE;
}


ngx_flag_t
ngx_mesh_body_is_plain(ngx_http_request_t *r)
{
    static const mesh_str_t name = MESH_STR("Content-Type");

    ngx_uint_t       i;
    ngx_table_elt_t *h;
    ngx_list_part_t *part;

    for (part = &r->headers_in.headers.part; part != NULL; part = part->next) {
        for (h = part->elts, i = 0; i < part->nelts; i++) {
            if (h[i].key.len == name.len
                && mesh_str_caseeq(ngx_mesh_str(h[i].key), name)
                && !mesh_json_charset_is_plain(ngx_mesh_str(h[i].value)))
            {
                return 0;
            }
        }
    }

    return 1;
}


void
ngx_mesh_body_start(ngx_http_request_t *r, ngx_mesh_body_t *body)
{
    *body = (ngx_mesh_body_t){ .next = r->request_body ? r->request_body->bufs
                                                       : NULL };
}


ssize_t
ngx_mesh_body_take(ngx_mesh_body_t *body, u_char *to, size_t size)
{
    size_t     n, taken;
    ngx_buf_t *b;

    for (taken = 0; body->next != NULL && taken < size; taken += n) {
        b = body->next->buf;
        n = (size_t) ngx_min(ngx_buf_size(b) - body->offset,
                             (off_t) (size - taken));

        if (ngx_buf_in_memory(b)) {
            ngx_memcpy(to + taken, b->pos + body->offset, n);

        } else if (n != 0
                   && ngx_read_file(b->file, to + taken, n,
                                    b->file_pos + body->offset)
                          != (ssize_t) n)
        {
            return NGX_ERROR;
        }

        body->offset += (off_t) n;

        if (body->offset == ngx_buf_size(b)) {
            body->next = body->next->next;
            body->offset = 0;
        }
    }

    return (ssize_t) taken;
}


/* Whether each buffer is in memory, and starts where the one before ends. */

static ngx_flag_t
ngx_mesh_body_is_one_piece(const ngx_chain_t *cl)
{
    for (/* void */; ngx_buf_in_memory(cl->buf); cl = cl->next) {
        if (cl->next == NULL || cl->next->buf->pos != cl->buf->last) {
            return cl->next == NULL;
        }
    }

    return 0;
}


ngx_int_t
ngx_mesh_body_open(ngx_http_request_t *r, ngx_mesh_body_t *body, size_t limit)
{
    off_t        size;
    ngx_chain_t *cl;

    ngx_mesh_body_start(r, body);

    if (!ngx_mesh_body_is_whole(r)) {
        return NGX_DECLINED;
    }

    for (size = 0, cl = body->next; cl != NULL; cl = cl->next) {
        size += ngx_buf_size(cl->buf);
    }

    if (size > (off_t) limit) {
        return NGX_DECLINED;
    }

    cl = body->next;
    body->size = (size_t) size;

    if (cl == NULL) {
        return NGX_OK;
    }

    if (size == 0 || ngx_mesh_body_is_one_piece(cl)) {
        body->bytes = (mesh_str_t){ body->size, (char *) cl->buf->pos };
        body->next = NULL;

        return NGX_OK;
    }

    /* however small, it can be given back, for the next request to use */

    body->copy = ngx_pmemalign(r->pool, body->size, NGX_ALIGNMENT);
    body->bytes.data = (char *) body->copy;

    return body->copy ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_mesh_body_fill(ngx_mesh_body_t *body)
{
    size_t  left;
    ssize_t n;

    left = body->size - body->bytes.len;

    if (left == 0) {
        return NGX_OK;
    }

    n = ngx_mesh_body_take(body, body->copy + body->bytes.len,
                           ngx_min(left, NGX_MESH_BODY_SLICE));
    if (n <= 0) {
        return NGX_ERROR;
    }

    body->bytes.len += (size_t) n;

    return (size_t) n < left ? NGX_AGAIN : NGX_OK;
}


void
ngx_mesh_body_close(ngx_http_request_t *r, ngx_mesh_body_t *body)
{
    if (body->copy != NULL) {
        (void) ngx_pfree(r->pool, body->copy);
    }

    *body = (ngx_mesh_body_t){ 0 };
}
