#include "nginx/call.h"
#include "nginx/detour.h"
#include "nginx/headers.h"

#include "wire/credential.h"


#if (nginx_version >= 1023000)
#define ngx_mesh_cookies cookie
#else
#define ngx_mesh_cookies cookies
#endif


/* nginx keeps these beside its list of headers. */

static void
ngx_mesh_detour_set_credentials(ngx_http_request_t          *r,
                                const ngx_http_headers_in_t *from,
                                mesh_str_t                   target)
{
    r->unparsed_uri = ngx_mesh_ngx_str(target);
    r->headers_in.authorization = from->authorization;
    r->headers_in.ngx_mesh_cookies = from->ngx_mesh_cookies;
    r->headers_in.user = from->user;
    r->headers_in.passwd = from->passwd;

    ngx_mesh_variables_forget(r, "http_");
    ngx_mesh_variables_forget(r, "cookie_");
    ngx_mesh_variables_forget(r, "request_uri");
}


/* In a protocol, what follows the location's prefix suits any agent. */

static ngx_int_t
ngx_mesh_detour_join_path(ngx_mesh_call_t *call, ngx_str_t *uri)
{
    u_char                   *p;
    ngx_str_t                 rest;
    ngx_mesh_relay_t         *relay;
    ngx_http_core_loc_conf_t *clcf;

    relay = call->relay;
    clcf = relay->home.loc_conf[ngx_http_core_module.ctx_index];

    if (call->protocol == NULL
        || !mesh_str_ends(ngx_mesh_str(*uri), mesh_str("/"))
        || !mesh_str_ends(ngx_mesh_str(clcf->name), mesh_str("/"))
        || !mesh_str_starts(ngx_mesh_str(relay->home.uri),
                            ngx_mesh_str(clcf->name)))
    {
        return NGX_OK;
    }

    rest.data = relay->home.uri.data + clcf->name.len;
    rest.len = relay->home.uri.len - clcf->name.len;

    p = ngx_pnalloc(call->request->pool, uri->len + rest.len);
    if (p == NULL) {
        return NGX_ERROR;
    }

    uri->len = (size_t) (ngx_sprintf(p, "%V%V", uri, &rest) - p);
    uri->data = p;

    return NGX_OK;
}


/* The path's own query, and then the caller's without its credentials. */

static ngx_int_t
ngx_mesh_detour_join_query(ngx_http_request_t *r, ngx_str_t *args,
                           ngx_str_t callers)
{
    size_t     size, own;
    mesh_buf_t query;

    size = args->len + 1 + callers.len;

    query = mesh_buf_fixed(ngx_pnalloc(r->pool, size), size);
    if (query.data == NULL) {
        return NGX_ERROR;
    }

    mesh_buf_add_str(&query, ngx_mesh_str(*args));
    mesh_buf_add_text(&query, args->len ? "&" : "");

    own = query.len;
    mesh_credential_strip_query(ngx_mesh_str(callers), &query);

    if (query.len != own) {
        *args = ngx_mesh_ngx_str(mesh_buf_str(&query));
    }

    return NGX_OK;
}


ngx_int_t
ngx_mesh_detour_leave(ngx_mesh_call_t *call)
{
    ngx_str_t           uri, args = ngx_null_string;
    ngx_uint_t          flags;
    ngx_mesh_relay_t   *relay;
    ngx_http_request_t *r;

    r = call->request;
    relay = call->relay;

    uri = ngx_mesh_ngx_str(relay->site.path);
    flags = NGX_HTTP_LOG_UNSAFE;

    /* an error page of that location is not what the caller should get */

    relay->error_page = r->error_page;
    r->error_page = 1;

    if (ngx_http_parse_unsafe_uri(r, &uri, &args, &flags) != NGX_OK
        || ngx_mesh_detour_join_path(call, &uri) != NGX_OK
        || ngx_mesh_detour_join_query(r, &args, relay->home.args) != NGX_OK
        || ngx_mesh_headers_revert(r, &relay->headers) != NGX_OK)
    {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    ngx_mesh_detour_set_credentials(r, &relay->known, relay->target);
    ngx_mesh_variables_forget(r, "arg_");

    /* the list of fallbacks bounds these redirects, so nginx need not */

    r->uri_changes++;
    r->srv_conf = relay->site.server->srv_conf;

    return ngx_http_internal_redirect(r, &uri, &args);
}


ngx_int_t
ngx_mesh_detour_arrive(ngx_mesh_call_t *call)
{
    static const ngx_http_headers_in_t none;

    ngx_uint_t          i;
    ngx_table_elt_t    *h;
    ngx_http_request_t *r;

    r = call->request;
    r->error_page = call->relay->error_page;

    call->target = ngx_mesh_detour_target(r);

    /* the list was rebuilt in one part for the detour, and is only ours */

    call->headers = r->headers_in.headers.part;
    call->headers.nelts = 0;
    call->headers.next = NULL;

    h = call->headers.elts;

    for (i = 0; i < r->headers_in.headers.part.nelts; i++) {
        if (!mesh_credential_is(ngx_mesh_str(h[i].key))) {
            h[call->headers.nelts++] = h[i];
        }
    }

    r->headers_in.headers.part.nelts = call->headers.nelts;

    ngx_mesh_detour_set_credentials(r, &none, call->target);

    return call->target.len ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_mesh_detour_return(ngx_mesh_call_t *call)
{
    ngx_mesh_relay_t   *relay;
    ngx_http_request_t *r;

    r = call->request;
    relay = call->relay;

    r->srv_conf = relay->home.srv_conf;
    r->loc_conf = relay->home.loc_conf;
    r->uri = relay->home.uri;
    r->args = relay->home.args;

    ngx_http_update_location_config(r);

    /* the call that went there instead never had any credentials */

    if (call->plan.warrant == NULL) {
        ngx_mesh_detour_set_credentials(r, &relay->known, relay->target);
    }

    return ngx_mesh_headers_revert(r, &call->headers);
}


mesh_str_t
ngx_mesh_detour_target(ngx_http_request_t *r)
{
    u_char   *target, *p;
    uintptr_t escaped;

    escaped = ngx_escape_uri(NULL, r->uri.data, r->uri.len, NGX_ESCAPE_URI);

    target = ngx_pnalloc(r->pool, r->uri.len + 2 * escaped + 1 + r->args.len);
    if (target == NULL) {
        return mesh_str("");
    }

    (void) ngx_escape_uri(target, r->uri.data, r->uri.len, NGX_ESCAPE_URI);

    p = target + r->uri.len + 2 * escaped;

    if (r->args.len != 0) {
        p = ngx_sprintf(p, "?%V", &r->args);
    }

    return (mesh_str_t){ (size_t) (p - target), (char *) target };
}
