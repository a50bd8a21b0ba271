/*
 * From a request to the facts of a call.
 */

#include "nginx/call.h"
#include "nginx/detour.h"
#include "nginx/headers.h"
#include "nginx/zone.h"

#include "core/free.h"
#include "wire/parcel.h"


/* The headers that bear on a call. */

typedef struct {
    mesh_str_t context;
    mesh_str_t carried; /* the context in baggage */
    mesh_str_t session;
    mesh_str_t correlation;
    mesh_str_t traceparent;
    mesh_str_t key;
    mesh_str_t ticket;
    ngx_flag_t ambiguous; /* two contexts differ */
    ngx_uint_t traceparents;
} ngx_mesh_sent_t;


static mesh_id_source_t ngx_mesh_ids;


ngx_flag_t
ngx_mesh_facts_is_free(ngx_http_request_t *r, const mesh_agent_t *agent)
{
    ngx_http_core_loc_conf_t *clcf;

    clcf = ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    return mesh_free_allows(agent, &(mesh_free_request_t){
                                       .method = ngx_mesh_str(r->method_name),
                                       .target = ngx_mesh_str(r->unparsed_uri),
                                       .path = ngx_mesh_str(r->uri),
                                       .location = ngx_mesh_str(clcf->name),
                                   });
}


static void
ngx_mesh_facts_note(ngx_mesh_sent_t *sent, const ngx_table_elt_t *h)
{
    mesh_str_t value;

    value = ngx_mesh_str(h->value);

    switch (ngx_mesh_headers_kind(h)) {

    case NGX_MESH_HEADER_CONTEXT:
        if (sent->context.len == 0) {
            sent->context = value;
        }

        sent->ambiguous |= value.len && !mesh_str_eq(sent->context, value);
        break;

    case NGX_MESH_HEADER_SESSION:
        /* two are as malformed as the list that they stand for */
        sent->session = sent->session.len && !mesh_str_eq(sent->session, value)
                            ? mesh_str(",")
                            : value;
        break;

    case NGX_MESH_HEADER_BAGGAGE:
        value = mesh_trace_find_context(value);
        sent->carried = value.len ? value : sent->carried;
        break;

    case NGX_MESH_HEADER_CORRELATION:
        sent->correlation = sent->correlation.len ? sent->correlation : value;
        break;

    case NGX_MESH_HEADER_KEY:
        sent->key = sent->key.len ? sent->key : value;
        break;

    case NGX_MESH_HEADER_TICKET:
        sent->ticket = value;
        break;

    case NGX_MESH_HEADER_TRACEPARENT:
        sent->traceparent = value;
        sent->traceparents++;
        break;

    default:
        break;
    }
}


static ngx_int_t
ngx_mesh_facts_open_context(ngx_mesh_call_t *call, const ngx_mesh_sent_t *sent,
                            mesh_facts_t *facts)
{
    char                *scratch;
    mesh_str_t           token;
    ngx_mesh_loc_conf_t *mlcf;

    mlcf = ngx_http_get_module_loc_conf(call->request, ngx_mesh_module);
    token = sent->context.len || !mlcf->baggage ? sent->context : sent->carried;

    if (token.len == 0) {
        return NGX_OK;
    }

    scratch =
        ngx_pnalloc(call->request->pool, ngx_min(token.len, MESH_CONTEXT_MAX));
    if (scratch == NULL) {
        return NGX_ERROR;
    }

    facts->forged = sent->ambiguous
                    || !mesh_context_open(token, &call->mmcf->keyring, scratch,
                                          &call->context);

    facts->context = facts->forged ? NULL : &call->context;

    return NGX_OK;
}


static ngx_int_t
ngx_mesh_facts_evaluate(ngx_http_request_t *r, ngx_http_complex_value_t *cv,
                        mesh_str_t *text)
{
    ngx_str_t value;

    if (cv != NULL) {
        if (ngx_http_complex_value(r, cv, &value) != NGX_OK) {
            return NGX_ERROR;
        }

        *text = ngx_mesh_str(value);
    }

    return NGX_OK;
}


/* It goes into headers, events and webhooks, so it is short and printable. */

static ngx_flag_t
ngx_mesh_facts_is_correlation(mesh_str_t id)
{
    size_t i;

    for (i = 0; i < id.len; i++) {
        if (id.data[i] < ' ' || id.data[i] > '~') {
            return 0;
        }
    }

    return id.len != 0 && id.len <= MESH_CONTEXT_ID_MAX;
}


/* Makes the ids that a context would have brought. */

static ngx_int_t
ngx_mesh_facts_originate(ngx_mesh_call_t *call, const ngx_mesh_sent_t *sent,
                         mesh_facts_t *facts)
{
    char *ids;

    ids = ngx_pnalloc(call->request->pool, (size_t) 2 * MESH_ID_LEN);

    if (ids == NULL || !mesh_id_number(&ngx_mesh_ids, &facts->generation)
        || !mesh_id_ordered(&ngx_mesh_ids, ngx_mesh_zone_now().wall, ids))
    {
        return NGX_ERROR;
    }

    facts->new_session = (mesh_str_t){ MESH_ID_LEN, ids };
    facts->correlation = sent->correlation;

    if (!ngx_mesh_facts_is_correlation(sent->correlation)) {
        facts->correlation = (mesh_str_t){ MESH_ID_LEN, ids + MESH_ID_LEN };

        if (!mesh_id_uuid(&ngx_mesh_ids, ids + MESH_ID_LEN)) {
            return NGX_ERROR;
        }
    }

    if (call->traced) {
        return NGX_OK;
    }

    /* agents follow their parent, and would drop an unsampled trace */
    call->trace.flags = MESH_TRACE_SAMPLED;

    return mesh_id_bytes(&ngx_mesh_ids, call->trace.id, sizeof(call->trace.id))
               ? NGX_OK
               : NGX_ERROR;
}


/* An entry call that is redirected to another agent stays in its session. */

static void
ngx_mesh_facts_continue(ngx_mesh_call_t *call, const ngx_mesh_call_t *earlier,
                        mesh_facts_t *facts)
{
    facts->correlation = earlier->plan.subject.correlation;
    call->trace = earlier->trace;

    if (earlier->plan.context == NULL && !earlier->plan.named
        && earlier->plan.subject.session.len != 0)
    {
        facts->new_session = earlier->plan.subject.session;
    }
}


static void
ngx_mesh_facts_gather(ngx_mesh_call_t *call, ngx_mesh_sent_t *sent)
{
    ngx_uint_t       i;
    ngx_list_part_t *part;

    part = &call->headers;

    do {
        for (i = 0; i < part->nelts; i++) {
            ngx_mesh_facts_note(sent, (ngx_table_elt_t *) part->elts + i);
        }
        part = part->next;
    } while (part != NULL);

    call->traced = sent->traceparents == 1
                   && mesh_trace_read_parent(sent->traceparent, &call->trace);
}


void
ngx_mesh_facts_write_key(char key[NGX_MESH_KEY_LEN], uint64_t id, uint64_t salt)
{
    char *p;

    p = mempcpy(key, NGX_MESH_KEY_PREFIX, sizeof(NGX_MESH_KEY_PREFIX) - 1);

    mesh_encode_hex64(p, id);
    mesh_encode_hex64(p + MESH_HEX64_LEN, salt);
}


mesh_str_t
ngx_mesh_facts_make_key(const ngx_mesh_call_t *call, ngx_uint_t n)
{
    char    *key;
    uint64_t salt;

    key = ngx_pnalloc(call->request->pool, NGX_MESH_KEY_LEN);
    if (key == NULL) {
        return mesh_str("");
    }

    /* the time tells apart two calls that drew the same id */
    salt = (uint64_t) call->request->start_sec << 16 | (n & 0xffff);

    ngx_mesh_facts_write_key(key, call->plan.subject.head.call, salt);

    return (mesh_str_t){ NGX_MESH_KEY_LEN, key };
}


ngx_flag_t
ngx_mesh_facts_is_passing_key(const ngx_mesh_call_t *call)
{
    return call->plan.context != NULL && call->key.len == NGX_MESH_KEY_LEN
           && mesh_str_starts(call->key, mesh_str(NGX_MESH_KEY_PREFIX));
}


/* A call that may be sent more than once needs a key, if it came with none. */

static ngx_int_t
ngx_mesh_facts_give_key(ngx_mesh_call_t *call)
{
    if (call->key.len != 0 || call->plan.observe
        || (call->mmcf->policy->retries.max_retries == 0
            && call->detached == NULL))
    {
        return NGX_OK;
    }

    call->key = ngx_mesh_facts_make_key(call, 0);

    return call->key.len ? NGX_OK : NGX_ERROR;
}


ngx_int_t
ngx_mesh_facts_read(ngx_mesh_call_t *call, const ngx_mesh_call_t *earlier,
                    mesh_str_t name, const mesh_agent_t *agent)
{
    mesh_facts_t         facts = { .name = name, .to = agent };
    ngx_mesh_sent_t      sent = { 0 };
    ngx_http_request_t  *r;
    ngx_mesh_loc_conf_t *mlcf;

    r = call->request;
    mlcf = ngx_http_get_module_loc_conf(r, ngx_mesh_module);

    if (earlier != NULL) {
        call->headers = earlier->headers;
        call->target = ngx_mesh_detour_target(r);
    }

    ngx_mesh_facts_gather(call, &sent);

    facts.launch = mlcf->api;
    facts.observe = mlcf->mode == NGX_MESH_OBSERVE && !facts.launch;
    facts.verified = mlcf->caller != NULL;
    facts.session = sent.session;

    call->key = sent.key;
    call->keyed = sent.key.len != 0;
    call->token = sent.ticket;

    if (!mesh_id_number(&ngx_mesh_ids, &facts.call)
        || ngx_mesh_facts_open_context(call, &sent, &facts) != NGX_OK
        || ngx_mesh_facts_evaluate(r, mlcf->caller, &facts.caller) != NGX_OK
        || ngx_mesh_facts_evaluate(r, mlcf->session, &facts.session) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (mesh_plan_has_context(&facts)) {
        facts.correlation = call->context.correlation;
        call->trace = call->traced ? call->trace : call->context.trace;

    } else if (ngx_mesh_facts_originate(call, &sent, &facts) != NGX_OK) {
        return NGX_ERROR;

    } else if (earlier != NULL) {
        ngx_mesh_facts_continue(call, earlier, &facts);
    }

    mesh_encode_hex64(call->id, facts.call);
    mesh_plan_make(&call->plan, call->mmcf->policy, &facts);

    return ngx_mesh_facts_give_key(call);
}


/* Of a step or a compensation. */

static void
ngx_mesh_facts_stage(ngx_mesh_call_t *call)
{
    ngx_mesh_loc_conf_t      *mlcf;
    const ngx_mesh_mission_t *mission;

    mlcf = ngx_http_get_module_loc_conf(call->request, ngx_mesh_module);
    mission = &call->detached->mission;

    if (mission->purpose == NGX_MESH_COMPENSATION) {
        mesh_plan_undo(&call->plan, &mission->about);

    } else {
        mesh_plan_stage(&call->plan, &mission->about, &mission->origin,
                        mission->turn, mission->narrated);
    }

    /* with no location, there is nothing to let a question pass on to */

    if (mlcf->mode != NGX_MESH_ENFORCE && !mission->placeless) {
        mesh_plan_observe(&call->plan);
    }

    call->detached->limit = call->body_limit;
}


ngx_int_t
ngx_mesh_facts_order(ngx_mesh_call_t *call, ngx_mesh_detached_t *detached)
{
    mesh_facts_t              facts = { .to = detached->mission.agent };
    ngx_mesh_sent_t           sent = { 0 };
    const ngx_mesh_mission_t *mission;

    mission = &detached->mission;

    ngx_mesh_facts_gather(call, &sent);

    sent.correlation = mission->about.correlation;

    if (!mesh_id_number(&ngx_mesh_ids, &facts.call)
        || ngx_mesh_facts_originate(call, &sent, &facts) != NGX_OK)
    {
        return NGX_ERROR;
    }

    if (mission->purpose == NGX_MESH_STEP) {
        facts.call = mission->about.head.call;
    }

    call->detached = detached;
    call->key = mission->key;
    call->keyed = mission->claim.len == sizeof(mesh_claim_t);

    mesh_encode_hex64(call->id, facts.call);
    mesh_plan_order(&call->plan, call->mmcf->policy, &facts, &mission->about,
                    mission->creator);

    if (mission->purpose == NGX_MESH_DELIVERY) {
        mesh_plan_resume(&call->plan, &mission->about, &mission->origin);
    }

    if (mission->purpose == NGX_MESH_STEP
        || mission->purpose == NGX_MESH_COMPENSATION)
    {
        ngx_mesh_facts_stage(call);
    }

    return ngx_mesh_facts_give_key(call);
}


ngx_int_t
ngx_mesh_facts_inherit(ngx_mesh_call_t *call, const ngx_mesh_call_t *earlier)
{
    uint64_t id;

    if (!mesh_id_number(&ngx_mesh_ids, &id)) {
        return NGX_ERROR;
    }

    call->trace = earlier->trace;
    call->traced = earlier->traced;
    call->protocol = earlier->protocol;
    call->envelope = earlier->envelope;
    call->key = earlier->key;
    call->claim = earlier->claim;
    call->relay = earlier->relay;
    call->plan = earlier->plan;

    mesh_encode_hex64(call->id, id);
    mesh_plan_divert(&call->plan, earlier->verdict.code, call->relay->agent, id,
                     call->relay->rule);

    return NGX_OK;
}
