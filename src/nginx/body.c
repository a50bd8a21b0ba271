#include "nginx/body.h"


ngx_int_t
ngx_mesh_body_open(ngx_http_request_t *r, ngx_mesh_body_t *body, size_t limit)
{
    off_t        size;
    ngx_chain_t *cl;

    *body = (ngx_mesh_body_t){ 0 };

    if (r->request_body == NULL || r->request_body->bufs == NULL) {
        return NGX_OK;
    }

    cl = r->request_body->bufs;

    /* a handler that streamed the body, or closed its file, used it up */

    if (r->request_body_no_buffering || r->request_body->rest != 0
        || (cl->buf->in_file && cl->buf->file->fd == NGX_INVALID_FILE))
    {
        return NGX_DECLINED;
    }

    for (size = 0; cl != NULL; cl = cl->next) {
        size += ngx_buf_size(cl->buf);
    }

    if (size > (off_t) limit) {
        return NGX_DECLINED;
    }

    cl = r->request_body->bufs;
    body->size = (size_t) size;

    if (size == 0 || (cl->next == NULL && ngx_buf_in_memory(cl->buf))) {
        body->bytes = (mesh_str_t){ body->size, (char *) cl->buf->pos };
        return NGX_OK;
    }

    body->copy = ngx_pnalloc(r->pool, body->size);
    body->bytes.data = (char *) body->copy;
    body->next = cl;

    return body->copy ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_mesh_body_fill(ngx_mesh_body_t *body)
{
    size_t     n, budget;
    u_char    *to;
    ngx_buf_t *b;

    for (budget = NGX_MESH_BODY_SLICE; body->next != NULL; budget -= n) {
        if (budget == 0) {
            return NGX_AGAIN;
        }

        b = body->next->buf;
        to = body->copy + body->bytes.len;
        n = (size_t) ngx_min(ngx_buf_size(b) - body->offset, (off_t) budget);

        if (ngx_buf_in_memory(b)) {
            ngx_memcpy(to, b->pos + body->offset, n);

        } else if (n != 0
                   && ngx_read_file(b->file, to, n, b->file_pos + body->offset)
                          != (ssize_t) n)
        {
            return NGX_ERROR;
        }

        body->bytes.len += n;
        body->offset += (off_t) n;

        if (body->offset == ngx_buf_size(b)) {
            body->next = body->next->next;
            body->offset = 0;
        }
    }

    return NGX_OK;
}


void
ngx_mesh_body_close(ngx_http_request_t *r, ngx_mesh_body_t *body)
{
    if (body->copy != NULL) {
        (void) ngx_pfree(r->pool, body->copy);
    }

    *body = (ngx_mesh_body_t){ 0 };
}
