/*
 * The job that takes a call to the inbox, with copies of all that it needs.
 */

#include "nginx/bundle.h"
#include "nginx/call.h"
#include "nginx/digest.h"
#include "nginx/petition.h"


static const mesh_code_t ngx_mesh_petition_reasons[MESH_ITEM_KINDS] = {
    [MESH_ITEM_PAUSE] = MESH_REVIEW_REQUESTED,
    [MESH_ITEM_QUEUE] = MESH_REVIEW_REQUESTED,
    [MESH_ITEM_HANDOVER] = MESH_HANDOVER,
    [MESH_ITEM_QUESTION] = MESH_QUESTION_ASKED,
};


/* A new store gives the numbers of the old one's items to other calls. */

static bool
ngx_mesh_petition_owns(const ngx_mesh_petition_t *petition,
                       const mesh_item_t         *item)
{
    static const mesh_likeness_t any;

    mesh_str_t request = mesh_bytes_of(petition->request);

    return petition->session.len == 0
           || (mesh_str_eq(item->about.session, petition->session)
               && (mesh_str_eq(request, mesh_bytes_of(any))
                   || mesh_str_eq(request, mesh_bytes_of(item->request))));
}


/* A step's last item may have been about a doubt, or for one that stood in. */

static bool
ngx_mesh_petition_fits(const ngx_mesh_petition_t *petition,
                       const mesh_item_t         *item)
{
    return item->use != MESH_USE_LAPSED
           && ngx_mesh_petition_owns(petition, item)
           && (petition->agent.len == 0
               || (item->kind != MESH_ITEM_ESCALATION
                   && mesh_str_eq(item->about.agent, petition->agent)));
}


static bool
ngx_mesh_petition_find(ngx_mesh_petition_t *petition, mesh_flow_t *flow,
                       uint32_t id)
{
    mesh_item_t *item;

    item = &petition->finding.item;

    if (id == 0
        || !mesh_item_follow(&flow->txn, id, MESH_ITEM_ANSWER,
                             &petition->memory, item)
        || !ngx_mesh_petition_fits(petition, item))
    {
        *item = (mesh_item_t){ 0 };
        return false;
    }

    if (mesh_item_has_answer(item)) {
        mesh_item_write_answer(item, &petition->finding.answer);
    }

    return true;
}


/*
 * No person is asked about a call that its key settles.  The key is not held
 * while the call waits, or else a crash would leave its outcome unknown.
 */

static bool
ngx_mesh_petition_try_key(ngx_mesh_petition_t *petition, mesh_flow_t *flow)
{
    mesh_buf_t          reply = { 0 };
    ngx_mesh_finding_t *finding;

    finding = &petition->finding;

    finding->conflict = mesh_ledger_claim(flow, &petition->key, &reply);
    finding->keyed = reply.len != 0;

    mesh_ledger_close(flow, &petition->key, MESH_LEDGER_RELEASE, mesh_str(""));
    mesh_store_fail(&flow->txn, reply.failed ? NGX_ENOMEM : 0);
    mesh_buf_free(&reply);

    return finding->conflict != MESH_OK || finding->keyed;
}


static void
ngx_mesh_petition_run(mesh_task_t *task, mesh_flow_t *flow)
{
    ngx_mesh_finding_t  *finding;
    ngx_mesh_petition_t *petition;

    petition = (ngx_mesh_petition_t *) task;
    finding = &petition->finding;

    mesh_buf_free(&finding->answer);
    *finding = (ngx_mesh_finding_t){ 0 };

    if (((petition->steps & NGX_MESH_PETITION_KNOWN)
         && ngx_mesh_petition_find(petition, flow, petition->known))
        || ((petition->steps & NGX_MESH_PETITION_KEY)
            && ngx_mesh_petition_try_key(petition, flow))
        || !(petition->steps & NGX_MESH_PETITION_DRAFT))
    {
        return;
    }

    (void) ngx_mesh_petition_find(
        petition, flow,
        mesh_inbox_ask(flow, &petition->draft, &finding->refusal));
}


static void
ngx_mesh_petition_free(ngx_mesh_job_t *job)
{
    ngx_mesh_petition_t *petition = (ngx_mesh_petition_t *) job;

    mesh_buf_free(&petition->operation);
    mesh_buf_free(&petition->parcel);
    mesh_buf_free(&petition->finding.answer);
    mesh_buf_free(&petition->memory);
    mesh_arena_free(&petition->arena);
    ngx_free(petition);
}


static ngx_flag_t
ngx_mesh_petition_returns(const ngx_mesh_call_t *call)
{
    ngx_mesh_detached_t *detached;

    detached = ngx_mesh_detached_find(call->request);

    return detached != NULL && detached->mission.returns;
}


/* What makes a call the same one when it is sent again. */

static void
ngx_mesh_petition_identify(const ngx_mesh_call_t *call, mesh_likeness_t *same)
{
    const mesh_plan_t *plan;

    plan = &call->plan;

    *same = call->review->request;

    mesh_likeness_add(same, mesh_bytes_of(call->verdict.generation));
    mesh_likeness_add(same, plan->subject.agent);
    ngx_mesh_digest_sender(call, same->bytes);

    if (ngx_mesh_petition_returns(call)) {
        mesh_likeness_add(same, call->key);
        mesh_likeness_add(same, mesh_bytes_of(plan->subject.letter));

    } else if (plan->ordered && plan->subject.letter == 0) {
        /* each rerun is asked for anew */
        mesh_likeness_add(same, mesh_bytes_of(plan->subject.head.call));
    }
}


static void
ngx_mesh_petition_describe(const ngx_mesh_call_t *call, mesh_item_t *item)
{
    const mesh_plan_t       *plan;
    const ngx_mesh_review_t *review;

    plan = &call->plan;
    review = call->review;

    *item = (mesh_item_t){
        .kind = review->rule->kind,
        .priority = review->rule->priority,
        .about = plan->subject,
        .origin = { .generation = call->verdict.generation,
                    .creator = plan->creator,
                    .hop = plan->hop,
                    .ordered = plan->ordered,
                    .warranted = plan->warrant != NULL,
                    .dialect = call->protocol ? call->protocol->dialect
                                              : MESH_DIALECT_HTTP },
        .request = review->request,
        .why = review->why,
        .skill = review->rule->skill,
        .handoff = review->handoff,
        .rootless = review->rootless,
    };

    /* most of what the gateway sends has no caller to send it again */

    if (item->kind == MESH_ITEM_PAUSE && !ngx_mesh_petition_returns(call)
        && ngx_mesh_detached_find(call->request) != NULL)
    {
        item->kind = MESH_ITEM_QUEUE;
    }

    item->about.head.code = (uint8_t) ngx_mesh_petition_reasons[item->kind];
    item->about.rule = review->rule->name;
    item->about.home.len = 0;
}


static ngx_int_t
ngx_mesh_petition_draft(ngx_mesh_petition_t *petition, ngx_mesh_call_t *call,
                        mesh_str_t body)
{
    size_t       i;
    mesh_str_t   target = call->target;
    mesh_item_t *item = &petition->draft.item;
    mesh_str_t  *texts[] = { &item->about.session, &item->about.correlation,
                             &item->about.caller,  &item->about.actor,
                             &item->why,           &item->handoff };

    ngx_mesh_petition_describe(call, item);
    ngx_mesh_petition_identify(call, &petition->draft.call);

    petition->steps |= NGX_MESH_PETITION_DRAFT;
    petition->draft.attaches_only = call->verdict.code != MESH_REVIEW_PENDING;

    if (ngx_mesh_claim_show(call, &petition->key, &petition->draft.key)) {
        petition->steps |= NGX_MESH_PETITION_KEY;
    }

    for (i = 0; i < mesh_countof(texts); i++) {
        *texts[i] = mesh_arena_copy(&petition->arena, *texts[i]);

        if (texts[i]->data == NULL) {
            return NGX_ERROR;
        }
    }

    /* its query may hold a credential */

    target = mesh_str_cut(&target, '?');

    mesh_buf_printf(&petition->operation, "%.*s %.*s", MESH_FMT(call->method),
                    MESH_FMT(target));

    item->operation = mesh_buf_str(&petition->operation);

    if (item->kind == MESH_ITEM_QUEUE && !ngx_mesh_petition_returns(call)) {
        ngx_mesh_bundle_write(call, &body, &petition->parcel);
        item->parcel = mesh_buf_str(&petition->parcel);
    }

    petition->job.size = item->handoff.len + item->parcel.len;

    return petition->operation.failed || petition->parcel.failed ? NGX_ERROR
                                                                 : NGX_OK;
}


static ngx_int_t
ngx_mesh_petition_vouch(ngx_mesh_petition_t   *petition,
                        const ngx_mesh_call_t *call)
{
    if (call->plan.subject.home.len == 0) {
        return NGX_OK;
    }

    /* a dead letter has its request as it was corrected */

    if (call->plan.subject.letter == 0) {
        petition->request = call->review->request;
    }

    petition->session =
        mesh_arena_copy(&petition->arena, call->plan.subject.session);

    return petition->session.data != NULL ? NGX_OK : NGX_ERROR;
}


ngx_mesh_petition_t *
ngx_mesh_petition_new(void)
{
    ngx_mesh_petition_t *petition;

    petition = ngx_calloc(sizeof(ngx_mesh_petition_t), ngx_cycle->log);

    if (petition != NULL) {
        petition->job.task.run = ngx_mesh_petition_run;
        petition->job.free = ngx_mesh_petition_free;
    }

    return petition;
}


ngx_mesh_job_t *
ngx_mesh_petition_create(ngx_mesh_call_t *call, const mesh_str_t *body)
{
    ngx_mesh_petition_t *petition;

    petition = ngx_mesh_petition_new();
    if (petition == NULL) {
        return NULL;
    }

    petition->known = call->plan.subject.item;
    petition->steps = petition->known ? NGX_MESH_PETITION_KNOWN : 0;

    if (call->plan.staged) {
        petition->agent = call->plan.to->name;
    }

    if (ngx_mesh_petition_vouch(petition, call) != NGX_OK
        || (body != NULL
            && ngx_mesh_petition_draft(petition, call, *body) != NGX_OK))
    {
        ngx_mesh_petition_free(&petition->job);
        return NULL;
    }

    if (call->mmcf->cluster != NULL) {
        ngx_mesh_referral_arrange(petition, call);
    }

    return &petition->job;
}


const ngx_mesh_finding_t *
ngx_mesh_petition_finding(const ngx_mesh_job_t *job)
{
    return &((const ngx_mesh_petition_t *) job)->finding;
}
