#include "nginx/deal.h"
#include "nginx/herald.h"
#include "nginx/roster.h"
#include "nginx/stray.h"
#include "nginx/zone.h"


#define NGX_MESH_DEAL_PAUSE  5   /* before a step starts over */
#define NGX_MESH_DEAL_SPARES 256 /* that a worker keeps */


struct ngx_mesh_deal_s {
    ngx_event_t        timer; /* it also keeps a leaving worker from exiting */
    ngx_event_t       *done;  /* while it waits */
    ngx_mesh_query_t  *query;
    ngx_mesh_opening_t opening;
    ngx_mesh_deal_t   *next; /* among the spares */

    mesh_dealing_t *dealing; /* NULL until it has begun in "epoch" */
    uint64_t        epoch;   /* 0 while that is opening */
    ngx_msec_t      since;
    ngx_msec_t      left;
    ngx_flag_t      failed; /* the server has no say in this step */

    max_align_t memory[];
};


static ngx_mesh_deal_t *ngx_mesh_deal_spares;
static ngx_uint_t       ngx_mesh_deal_nspares;

/* nginx's debug log takes an event's data for a connection. */
static ngx_connection_t ngx_mesh_deal_nobody = { .fd = (ngx_socket_t) -1 };


static void
ngx_mesh_deal_rest(ngx_mesh_deal_t *deal)
{
    if (deal->timer.timer_set) {
        ngx_del_timer(&deal->timer);
    }

    if (deal->timer.posted) {
        ngx_delete_posted_event(&deal->timer);
    }

    ngx_mesh_roster_cancel(&deal->opening);

    if (deal->query != NULL) {
        ngx_mesh_link_forget(deal->query);
        deal->query = NULL;
    }

    deal->done = NULL;
}


static void
ngx_mesh_deal_wake(ngx_mesh_deal_t *deal)
{
    ngx_event_t *done;

    done = deal->done;
    deal->left -= ngx_min(deal->left, ngx_current_msec - deal->since);

    ngx_mesh_deal_rest(deal);
    ngx_post_event(done, &ngx_posted_events);
}


static void
ngx_mesh_deal_timer_handler(ngx_event_t *ev)
{
    ngx_mesh_deal_t *deal = (ngx_mesh_deal_t *) ev;

    deal->failed = deal->query != NULL;

    ngx_mesh_deal_wake(deal);
}


/* Its epoch is over, which this worker may take a moment to learn. */

static void
ngx_mesh_deal_start_over(ngx_mesh_deal_t *deal)
{
    if (deal->timer.timer_set) {
        ngx_del_timer(&deal->timer);
    }

    deal->dealing = NULL;

    ngx_add_timer(&deal->timer, NGX_MESH_DEAL_PAUSE);
}


static void
ngx_mesh_deal_hear(void *data, const mesh_resp_t *reply)
{
    mesh_share_rc_t  rc;
    ngx_mesh_deal_t *deal = data;

    deal->query = NULL;

    rc = reply ? mesh_share_hear(deal->dealing, reply) : MESH_SHARE_GARBLED;

    if (rc == MESH_SHARE_CLOSED) {
        ngx_mesh_roster_doubt(deal->epoch);
        ngx_mesh_deal_start_over(deal);
        return;
    }

    if (rc == MESH_SHARE_GARBLED && reply != NULL) {
        ngx_log_error(NGX_LOG_ERR, ngx_cycle->log, 0,
                      "mesh: the cluster's server gave a reply that makes no "
                      "sense; does anything else use its keys?");
    }

    deal->failed = rc != MESH_SHARE_HEARD;

    ngx_mesh_deal_wake(deal);
}


static ngx_mesh_deal_t *
ngx_mesh_deal_create(const ngx_mesh_cluster_t *cluster)
{
    ngx_mesh_deal_t *deal;

    deal = ngx_mesh_deal_spares;

    if (deal != NULL) {
        ngx_mesh_deal_spares = deal->next;
        ngx_mesh_deal_nspares--;

    } else {
        deal = ngx_alloc(sizeof(*deal) + mesh_share_size(), ngx_cycle->log);
        if (deal == NULL) {
            return NULL;
        }
    }

    *deal = (ngx_mesh_deal_t){
        .timer = { .handler = ngx_mesh_deal_timer_handler,
                   .data = &ngx_mesh_deal_nobody,
                   .log = ngx_cycle->log },
        .left = cluster->timeout,
    };

    return deal;
}


void
ngx_mesh_deal_ready(const ngx_mesh_cluster_t *cluster, ngx_mesh_deal_t **deal,
                    mesh_step_t *step, ngx_flag_t observes)
{
    uint64_t         epoch;
    ngx_mesh_deal_t *own;

    own = *deal = *deal ? *deal : ngx_mesh_deal_create(cluster);
    epoch = ngx_mesh_roster_epoch();

    step->dealing = NULL;
    step->alone = false;
    step->cut_off = false;

    if (own == NULL || own->failed
        || (epoch == 0 && (observes || !ngx_mesh_roster_is_opening())))
    {
        step->alone = cluster->local || observes;
        step->cut_off = !step->alone;
        return;
    }

    if (own->dealing == NULL || own->epoch != epoch) {
        own->dealing = mesh_share_begin(own->memory, cluster->prefix, epoch);
        own->epoch = epoch;
    }

    step->dealing = own->dealing;
    step->worker = ngx_mesh_roster_worker();
}


void
ngx_mesh_deal_send(ngx_mesh_deal_t *deal, mesh_step_rc_t rc, ngx_event_t *done)
{
    deal->done = done;
    deal->since = ngx_current_msec;

    if (deal->left != 0 && deal->epoch == 0) {
        deal->dealing = NULL;

        ngx_add_timer(&deal->timer, deal->left);
        ngx_mesh_roster_await(&deal->opening, &deal->timer);
        return;
    }

    if (deal->left != 0 && rc == MESH_STEP_VOID) {
        ngx_mesh_deal_start_over(deal);
        return;
    }

    if (deal->left != 0) {
        deal->query = ngx_mesh_link_send(mesh_share_command(deal->dealing),
                                         ngx_mesh_deal_hear, deal);
    }

    if (deal->query == NULL) {
        deal->failed = 1;
        ngx_mesh_deal_wake(deal);
        return;
    }

    ngx_add_timer(&deal->timer, deal->left);
}


ngx_flag_t
ngx_mesh_deal_redirect(ngx_mesh_deal_t *deal, ngx_event_t *done)
{
    if (deal->done == NULL) {
        return 0;
    }

    deal->done = done;

    return 1;
}


void
ngx_mesh_deal_close(ngx_mesh_deal_t **deal, const mesh_step_t *step,
                    const mesh_plan_t *over)
{
    ngx_mesh_stray_t          *stray;
    const mesh_resp_command_t *parting;

    parting = step->dealing ? mesh_share_parting(step->dealing) : NULL;

    if (step->position != 0 && step->dealing != NULL) {
        ngx_mesh_herald_told(mesh_share_news(step->dealing));
    }

    if (step->dealing != NULL && parting == NULL) {
        ngx_mesh_deal_drop(deal);
        return;
    }

    stray = over && over->to ? ngx_mesh_stray_note(over) : NULL;

    if (parting == NULL || (*deal)->epoch == 0
        || ngx_mesh_link_send(parting, ngx_mesh_stray_hear, stray) == NULL)
    {
        ngx_mesh_stray_hear(stray, NULL);

    } else if (mesh_share_is_pressing(step->dealing)) {
        ngx_mesh_link_flush();
    }

    ngx_mesh_deal_drop(deal);
}


void
ngx_mesh_deal_drop(ngx_mesh_deal_t **deal)
{
    ngx_mesh_deal_t *own;

    own = *deal;
    *deal = NULL;

    if (own == NULL) {
        return;
    }

    ngx_mesh_deal_rest(own);

    if (ngx_mesh_deal_nspares == NGX_MESH_DEAL_SPARES) {
        ngx_free(own);
        return;
    }

    own->next = ngx_mesh_deal_spares;

    ngx_mesh_deal_spares = own;
    ngx_mesh_deal_nspares++;
}


void
ngx_mesh_deal_reap(const ngx_mesh_main_conf_t *mmcf, int32_t pid,
                   mesh_code_t code)
{
    uint32_t         slot;
    mesh_step_t      step;
    ngx_mesh_deal_t *deal;

    deal = NULL;
    slot = 0;

    for (;;) {
        ngx_mesh_zone_step(mmcf, &step, mesh_str(""));
        ngx_mesh_deal_ready(mmcf->cluster, &deal, &step, 0);

        if (!mesh_step_reap_next(mmcf->state, &step, pid, code, &slot)) {
            break;
        }

        ngx_mesh_deal_close(&deal, &step, NULL);
    }

    ngx_mesh_deal_drop(&deal);
}
