#include "nginx/admin.h"
#include "nginx/body.h"
#include "nginx/call.h"
#include "nginx/headers.h"
#include "nginx/zone.h"

#include "api/admin.h"
#include "api/tokens.h"


/* The part that goes to the reader thread, and may outlive the request. */

typedef struct {
    ngx_mesh_job_t job;
    mesh_admin_t   api;
} ngx_mesh_admin_job_t;

typedef struct ngx_mesh_admin_s ngx_mesh_admin_t;

struct ngx_mesh_admin_s {
    ngx_http_request_t   *request;
    ngx_mesh_main_conf_t *mmcf;
    ngx_mesh_admin_job_t *job;
    mesh_admin_t         *api;
    ngx_mesh_park_t      *park;
    mesh_str_t            actor;
    mesh_step_t           step;

    void (*next)(ngx_mesh_admin_t *admin); /* when it is resumed */
};


static void
ngx_mesh_admin_run_job(ngx_mesh_job_t *job, mesh_txn_t *txn)
{
    mesh_admin_answer(&((ngx_mesh_admin_job_t *) job)->api, txn);
}


static void
ngx_mesh_admin_free_job(ngx_mesh_job_t *job)
{
    mesh_admin_free(&((ngx_mesh_admin_job_t *) job)->api);
    ngx_free(job);
}


static void
ngx_mesh_admin_cleanup(void *data)
{
    ngx_mesh_admin_t *admin = data;

    if (admin->job != NULL) {
        ngx_mesh_job_drop(&admin->job->job);
    }
}


static ngx_int_t
ngx_mesh_admin_new_job(ngx_mesh_admin_t *admin)
{
    admin->job = ngx_calloc(sizeof(ngx_mesh_admin_job_t),
                            admin->request->connection->log);
    if (admin->job == NULL) {
        return NGX_ERROR;
    }

    admin->job->job.run = ngx_mesh_admin_run_job;
    admin->job->job.free = ngx_mesh_admin_free_job;

    admin->api = &admin->job->api;
    admin->api->policy = admin->mmcf->policy;
    admin->api->lifetime = admin->mmcf->lifetime;
    admin->api->nginx = NGINX_VERSION;
    admin->api->now = ngx_mesh_zone_now();

    return NGX_OK;
}


/* The module's context is for calls, and an agent may have redirected here. */

static void
ngx_mesh_admin_resume(ngx_http_request_t *r)
{
    ngx_mesh_admin_t   *admin;
    ngx_pool_cleanup_t *cln;

    cln = r->pool->cleanup;

    while (cln->handler != ngx_mesh_admin_cleanup) {
        cln = cln->next;
    }

    admin = cln->data;
    admin->next(admin);
}


static ngx_int_t
ngx_mesh_admin_send(ngx_mesh_admin_t *admin)
{
    size_t              i;
    mesh_admin_t       *api;
    ngx_http_request_t *r;

    r = admin->request;
    api = admin->api;

    const char *headers[][2] = {
        { "Cache-Control", "no-store" },
        { "X-Content-Type-Options", "nosniff" },
        { "Allow", api->allow },
        { "WWW-Authenticate", api->status == NGX_HTTP_UNAUTHORIZED
                                  ? "Bearer realm=\"mesh\""
                                  : NULL },
    };

    for (i = 0; i < mesh_countof(headers); i++) {
        if (headers[i][1] != NULL
            && ngx_mesh_headers_add(r, &r->headers_out.headers, headers[i][0],
                                    mesh_str(headers[i][1]))
                   == NULL)
        {
            return NGX_ERROR;
        }
    }

    return api->reply.failed
               ? NGX_HTTP_INTERNAL_SERVER_ERROR
               : ngx_mesh_reply_send(r, api->status, mesh_buf_str(&api->reply));
}


static void
ngx_mesh_admin_finish(ngx_mesh_admin_t *admin)
{
    /* a job that is overdue stays with the thread */

    if (admin->job->job.busy) {
        ngx_mesh_job_drop(&admin->job->job);

        if (ngx_mesh_admin_new_job(admin) != NGX_OK) {
            ngx_http_finalize_request(admin->request, NGX_ERROR);
            return;
        }

        mesh_admin_refuse(admin->api, NGX_HTTP_SERVICE_UNAVAILABLE,
                          "The store did not answer in time.");
    }

    ngx_http_finalize_request(admin->request, ngx_mesh_admin_send(admin));
}


static void
ngx_mesh_admin_ask(ngx_mesh_admin_t *admin)
{
    if (admin->api->acts
        && !ngx_mesh_park_committed(admin->request, admin->step.position))
    {
        mesh_admin_refuse(
            admin->api, NGX_HTTP_SERVICE_UNAVAILABLE,
            "The action is in effect but not on disk, so a restart "
            "may undo it; see nginx's error log.");

        ngx_mesh_admin_finish(admin);
        return;
    }

    admin->api->now = ngx_mesh_zone_now();

    mesh_admin_observe(admin->api, ngx_mesh_zone_lock(admin->mmcf));
    ngx_mesh_zone_unlock(admin->mmcf);

    admin->next = ngx_mesh_admin_finish;
    ngx_mesh_park_job(admin->park, &admin->job->job);
}


static void
ngx_mesh_admin_act(ngx_mesh_admin_t *admin)
{
    mesh_admin_t  *api;
    mesh_step_rc_t rc;

    api = admin->api;

    ngx_mesh_park_supply(admin->park, &admin->step);

    rc = mesh_step_control(ngx_mesh_zone_lock(admin->mmcf), &admin->step,
                           &api->control);

    ngx_mesh_zone_unlock(admin->mmcf);

    if (rc == MESH_STEP_DONE) {
        admin->next = ngx_mesh_admin_ask;
        ngx_mesh_park_commit(admin->park, admin->step.position);
        return;
    }

    if (rc == MESH_STEP_UNKNOWN) {
        mesh_admin_refuse(api, NGX_HTTP_NOT_FOUND,
                          "There is no session \"%.*s\", or it has ended.",
                          MESH_FMT(api->name));

    } else if (admin->step.overdue
               || ngx_mesh_park_step(admin->park, rc, api->name) == NGX_ERROR)
    {
        mesh_admin_refuse(api, NGX_HTTP_SERVICE_UNAVAILABLE,
                          "The action was not taken, as it cannot be recorded; "
                          "see nginx's error log.");

    } else {
        admin->next = ngx_mesh_admin_act;
        return;
    }

    ngx_mesh_admin_finish(admin);
}


/* What follows the location's prefix or, if it has none, starts at "v1/". */

static mesh_str_t
ngx_mesh_admin_path(ngx_http_request_t *r)
{
    u_char              *p;
    ngx_mesh_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (mesh_str_starts(ngx_mesh_str(r->uri),
                        ngx_mesh_str(mlcf->admin->prefix))) {
        p = r->uri.data + mlcf->admin->prefix.len;

    } else {
        p = ngx_strnstr(r->uri.data, "/v1/", r->uri.len);
        p = p ? p : r->uri.data;
    }

    while (p < r->uri.data + r->uri.len && *p == '/') {
        p++;
    }

    return (mesh_str_t){ (size_t) (r->uri.data + r->uri.len - p), (char *) p };
}


static void
ngx_mesh_admin_refuse_body(ngx_mesh_admin_t *admin)
{
    mesh_admin_refuse(admin->api, NGX_HTTP_REQUEST_ENTITY_TOO_LARGE,
                      "The body may have at most %d bytes.",
                      MESH_ADMIN_BODY_MAX);
}


static void
ngx_mesh_admin_parse(ngx_mesh_admin_t *admin)
{
    ngx_int_t           rc;
    ngx_mesh_body_t     body;
    ngx_http_request_t *r;

    r = admin->request;
    rc = ngx_mesh_body_open(r, &body, MESH_ADMIN_BODY_MAX);

    if (rc == NGX_DECLINED) {
        ngx_mesh_admin_refuse_body(admin);
        ngx_mesh_admin_finish(admin);

    } else if (rc != NGX_OK || ngx_mesh_body_fill(&body) != NGX_OK) {
        ngx_http_finalize_request(r, NGX_HTTP_INTERNAL_SERVER_ERROR);

    } else if (!mesh_admin_parse(admin->api,
                                 &(mesh_admin_request_t){
                                     .method = ngx_mesh_str(r->method_name),
                                     .path = ngx_mesh_admin_path(r),
                                     .query = ngx_mesh_str(r->args),
                                     .body = body.bytes,
                                     .actor = admin->actor,
                                 }))
    {
        ngx_mesh_admin_finish(admin);

    } else if (admin->api->acts) {
        ngx_mesh_zone_step(admin->mmcf, &admin->step,
                           admin->api->control.session);
        ngx_mesh_admin_act(admin);

    } else {
        /* the answer is to show all that was decided before the question */
        admin->next = ngx_mesh_admin_ask;
        ngx_mesh_park_commit(admin->park,
                             mesh_state_ring(admin->mmcf->state)->head);
    }
}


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
           || !mesh_str_caseeq(origin, ngx_mesh_headers_get(r, "Host"));
}


/* Returns false after making the reply a refusal. */

static bool
ngx_mesh_admin_authorize(ngx_mesh_admin_t *admin, ngx_mesh_admin_conf_t *conf)
{
    bool                acts;
    ngx_str_t           user = ngx_null_string;
    ngx_http_request_t *r;
    const mesh_token_t *token;

    r = admin->request;
    acts = !(r->method & (NGX_HTTP_GET | NGX_HTTP_HEAD));

    if (conf->user != NULL) {
        if (ngx_http_complex_value(r, conf->user, &user) != NGX_OK
            || user.len == 0) {
            return mesh_admin_refuse(
                admin->api, NGX_HTTP_FORBIDDEN,
                "nginx has named no user for this request.");
        }

        admin->actor = ngx_mesh_str(user);

    } else {
        token = mesh_tokens_find(conf->tokens->elts, conf->tokens->nelts,
                                 ngx_mesh_headers_get(r, "Authorization"));
        if (token == NULL) {
            return mesh_admin_refuse(admin->api, NGX_HTTP_UNAUTHORIZED,
                                     "Send a known token, as \"Authorization: "
                                     "Bearer TOKEN\".");
        }

        if (acts && !token->acts) {
            return mesh_admin_refuse(admin->api, NGX_HTTP_FORBIDDEN,
                                     "This token may only read.");
        }

        admin->actor = mesh_str(token->name);
    }

    if (acts && ngx_mesh_admin_is_cross_site(r)) {
        return mesh_admin_refuse(admin->api, NGX_HTTP_FORBIDDEN,
                                 "A page of another site cannot act here.");
    }

    return true;
}


static ngx_mesh_admin_t *
ngx_mesh_admin_create(ngx_http_request_t *r)
{
    ngx_mesh_admin_t   *admin;
    ngx_pool_cleanup_t *cln;

    admin = ngx_pcalloc(r->pool, sizeof(ngx_mesh_admin_t));
    cln = ngx_pool_cleanup_add(r->pool, 0);

    if (admin == NULL || cln == NULL) {
        return NULL;
    }

    cln->handler = ngx_mesh_admin_cleanup;
    cln->data = admin;

    admin->request = r;
    admin->mmcf = ngx_http_get_module_main_conf(r, ngx_mesh_module);
    admin->park = ngx_mesh_park_create(r, ngx_mesh_admin_resume);

    return admin->park && ngx_mesh_admin_new_job(admin) == NGX_OK ? admin
                                                                  : NULL;
}


ngx_int_t
ngx_mesh_admin_handler(ngx_http_request_t *r)
{
    ngx_int_t            rc;
    ngx_mesh_admin_t    *admin;
    ngx_mesh_loc_conf_t *mlcf;

    /* a subrequest has passed no access check */

    if (r != r->main) {
        return NGX_HTTP_FORBIDDEN;
    }

    admin = ngx_mesh_admin_create(r);
    if (admin == NULL) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (!ngx_mesh_admin_authorize(admin, mlcf->admin)) {
        return ngx_mesh_admin_send(admin);
    }

    if (r->headers_in.content_length_n > MESH_ADMIN_BODY_MAX) {
        ngx_mesh_admin_refuse_body(admin);
        return ngx_mesh_admin_send(admin);
    }

    admin->next = ngx_mesh_admin_parse;

    rc = ngx_http_read_client_request_body(r, ngx_mesh_admin_resume);

    return rc >= NGX_HTTP_SPECIAL_RESPONSE ? rc : NGX_DONE;
}
