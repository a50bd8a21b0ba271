/*
 * Who may use the admin API, and under which name.
 */

#include "nginx/admin.h"
#include "nginx/headers.h"


/* A browser adds cookies and passwords by itself, for whichever site asks. */

static ngx_flag_t
ngx_mesh_admin_is_cross_site(ngx_http_request_t *r)
{
    mesh_str_t site, origin;

    site = ngx_mesh_headers_get(r, "Sec-Fetch-Site");

    if (site.len != 0) {
        return !mesh_str_is(site, "same-origin") && !mesh_str_is(site, "none");
    }

    origin = ngx_mesh_headers_get(r, "Origin");

    if (origin.len == 0) {
        return 0;
    }

    (void) mesh_str_cut(&origin, '/');
    (void) mesh_str_cut(&origin, '/');

    return origin.len == 0
           || !mesh_str_caseeq(origin, ngx_mesh_headers_host(r));
}


bool
ngx_mesh_admin_authorize(ngx_http_request_t *r, ngx_mesh_admin_conf_t *conf,
                         mesh_admin_t *api, mesh_str_t *actor)
{
    bool                acts;
    ngx_str_t           user = ngx_null_string;
    const mesh_token_t *token;

    acts = !(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD));

    if (conf->user != NULL) {
        if (ngx_http_complex_value(r, conf->user, &user) != NGX_OK
            || user.len == 0) {
            return mesh_admin_refuse(
                api, NGX_HTTP_FORBIDDEN,
                "nginx has named no user for this request.");
        }

        *actor = ngx_mesh_str(user);

    } else {
        token = mesh_tokens_find(conf->tokens->elts, conf->tokens->nelts,
                                 ngx_mesh_headers_get(r, "Authorization"));
        if (token == NULL) {
            return mesh_admin_refuse(api, NGX_HTTP_UNAUTHORIZED,
                                     "Send a known token, as \"Authorization: "
                                     "Bearer TOKEN\".");
        }

        api->scope = token->scope;
        *actor = mesh_str(token->name);
    }

    if (acts && ngx_mesh_admin_is_cross_site(r)) {
        return mesh_admin_refuse(api, NGX_HTTP_FORBIDDEN,
                                 "A page of another site cannot act here.");
    }

    return true;
}
