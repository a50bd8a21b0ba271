/*
 * Screening a call's handoff for its agent's rules and reviews.
 */

#include "nginx/body.h"
#include "nginx/call.h"
#include "nginx/headers.h"

#include "core/screen.h"


#define NGX_MESH_SCREEN_WHY 1024


ngx_int_t
ngx_mesh_screen_likeness(ngx_mesh_call_t *call, mesh_str_t body,
                         mesh_likeness_t *likeness)
{
    ngx_http_request_t *r;

    r = call->request;

    *likeness = (mesh_likeness_t){ 0 };

    mesh_likeness_add(likeness, call->method);

    /* one that was diverted is sent again to where it was sent at first */

    mesh_likeness_add(likeness,
                      call->relay ? call->relay->target : call->target);

    /* these two would have an agent read the same bytes otherwise */

    mesh_likeness_add(likeness, ngx_mesh_headers_get(r, "Content-Encoding"));
    mesh_likeness_add(likeness, ngx_mesh_body_is_plain(r)
                                    ? mesh_str("")
                                    : ngx_mesh_headers_get(r, "Content-Type"));

    return mesh_likeness_add_body(likeness, body, call->envelope != NULL)
               ? NGX_OK
               : NGX_ERROR;
}


/* A call fares the same each time that it is sent, and cannot foresee how. */

static uint64_t
ngx_mesh_screen_dice(const ngx_mesh_call_t *call,
                     const mesh_likeness_t *request)
{
    uint8_t          mac[MESH_MAC_LEN];
    uint64_t         dice;
    const mesh_str_t parts[] = { MESH_STR("sample"), mesh_bytes_of(*request),
                                 call->plan.subject.session };

    mesh_mac_sign(call->mmcf->keyring.keys, parts, mesh_countof(parts), mac);
    ngx_memcpy(&dice, mac, sizeof(dice));

    return dice;
}


/* The body stays open, as the review points into it. */

static ngx_int_t
ngx_mesh_screen_stop(ngx_mesh_call_t *call, const mesh_json_scan_t *scan,
                     const mesh_json_scan_t *trusted, uint32_t fired,
                     uint32_t distrusted)
{
    char                 text[NGX_MESH_SCREEN_WHY];
    mesh_buf_t           why;
    mesh_str_t           body;
    mesh_likeness_t      request;
    ngx_mesh_review_t   *review;
    const mesh_review_t *rule;

    if (ngx_mesh_handoff_load(call, &body) != NGX_OK
        || ngx_mesh_screen_likeness(call, body, &request) != NGX_OK)
    {
        return NGX_ERROR;
    }

    rule = mesh_screen_pick(call->plan.to->screen, fired | distrusted,
                            ngx_mesh_screen_dice(call, &request));
    if (rule == NULL) {
        ngx_mesh_handoff_close(call);
        return NGX_OK;
    }

    review = ngx_mesh_review_open(call);
    if (review == NULL) {
        return NGX_ERROR;
    }

    why = mesh_buf_fixed(text, sizeof(text));

    if (fired >> (rule - call->plan.to->screen->reviews) & 1) {
        mesh_screen_explain(rule, trusted, &why);

    } else {
        mesh_screen_explain_filled(rule, &why);
    }

    review->rule = rule;
    review->why = mesh_buf_str(&why);
    review->request = request;
    review->rootless =
        scan->rc != MESH_JSON_OK || scan->values[0].type == MESH_JSON_ABSENT;
    review->handoff = review->rootless ? scan->body : scan->values[0].raw;

    call->plan.rule = rule->name;
    call->plan.pending = call->plan.observe && rule->kind == MESH_ITEM_HANDOVER
                             ? MESH_HANDOVER
                             : MESH_REVIEW_PENDING;

    return ngx_mesh_keep(call->pool, &review->why);
}


/* What is no JSON to the scanner may be some to an agent that inflates it. */

static ngx_flag_t
ngx_mesh_screen_trusts(ngx_http_request_t *r, const mesh_json_scan_t *scan)
{
    return ngx_mesh_body_is_plain(r)
           && (scan->rc == MESH_JSON_OK
               || ngx_mesh_headers_get(r, "Content-Encoding").len == 0);
}


ngx_int_t
ngx_mesh_screen_run(ngx_mesh_call_t *call)
{
    char                    text[NGX_MESH_SCREEN_WHY];
    uint32_t                distrusted;
    ngx_int_t               rc;
    mesh_buf_t              why;
    mesh_plan_t            *plan;
    mesh_screening_t        screening;
    mesh_json_scan_t        scan;
    const mesh_json_scan_t *trusted;

    plan = &call->plan;

    rc = ngx_mesh_handoff_scan(call, plan->to->screen->fields, &scan);

    if (rc == NGX_DECLINED) {
        mesh_plan_seal(plan, call->body_limit);
        return NGX_OK;
    }

    if (rc != NGX_OK) {
        return rc;
    }

    why = mesh_buf_fixed(text, sizeof(text));
    trusted = ngx_mesh_screen_trusts(call->request, &scan) ? &scan : NULL;
    screening = mesh_screen_run(plan->to->screen, trusted, &why);

    if (screening.breach != NULL) {
        plan->barred = MESH_RULE_VIOLATED;
        plan->rule = mesh_str(screening.breach);
        plan->why = mesh_buf_str(&why);

        ngx_mesh_handoff_close(call);

        return ngx_mesh_keep(call->pool, &plan->why);
    }

    distrusted = plan->staged ? mesh_screen_distrust(
                     plan->to->screen,
                     ngx_mesh_detached_find(call->request)->mission.filled)
                              : 0;

    /* a correction is a person's own word, and is not reviewed again */

    if ((screening.fired | distrusted) == 0
        || (call->review && call->review->end == NGX_MESH_REVIEW_APPROVED))
    {
        ngx_mesh_handoff_close(call);
        return NGX_OK;
    }

    return ngx_mesh_screen_stop(call, &scan, trusted, screening.fired,
                                distrusted);
}
