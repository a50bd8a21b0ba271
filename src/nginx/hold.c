#include "nginx/hold.h"

#include "flow/item.h"


#define NGX_MESH_HOLD_GLANCE 20 /* between looks at the counter */
#define NGX_MESH_HOLD_GRACE  3000

/* Another nginx, or a worker that dies, may decide without raising it. */
#define NGX_MESH_HOLD_REFRESH 1000


/* It keeps the items that are no longer pending, in order. */
typedef struct {
    ngx_mesh_job_t job;
    size_t         n;
    uint32_t       items[];
} ngx_mesh_roll_t;


static struct {
    mesh_board_t    *board;
    ngx_queue_t      holds;
    size_t           nholds;
    ngx_event_t      event;
    ngx_mesh_roll_t *roll;
    uint32_t         seen;
    ngx_flag_t       stale;
    ngx_msec_t       asked;
    ngx_flag_t       leaving;
    ngx_msec_t       left; /* when it began to */
    ngx_msec_t       grace;
} ngx_mesh_holds;


static int
ngx_mesh_hold_compare(const void *one, const void *two)
{
    uint32_t a = *(const uint32_t *) one, b = *(const uint32_t *) two;

    return (a > b) - (a < b);
}


static void
ngx_mesh_hold_run_roll(ngx_mesh_job_t *job, mesh_txn_t *txn)
{
    size_t           i, kept;
    ngx_mesh_roll_t *roll;

    roll = (ngx_mesh_roll_t *) job;

    qsort(roll->items, roll->n, sizeof(uint32_t), ngx_mesh_hold_compare);

    for (i = 0, kept = 0; i < roll->n; i++) {
        if (!mesh_item_is_pending(txn, roll->items[i])) {
            roll->items[kept++] = roll->items[i];
        }
    }

    roll->n = txn->error ? 0 : kept;
}


static void
ngx_mesh_hold_free_roll(ngx_mesh_job_t *job)
{
    ngx_free(job);
}


static void
ngx_mesh_hold_ask(void)
{
    ngx_queue_t     *q;
    ngx_mesh_roll_t *roll;

    roll = ngx_calloc(sizeof(ngx_mesh_roll_t)
                          + ngx_mesh_holds.nholds * sizeof(uint32_t),
                      ngx_cycle->log);
    if (roll == NULL) {
        return;
    }

    for (q = ngx_queue_head(&ngx_mesh_holds.holds);
         q != ngx_queue_sentinel(&ngx_mesh_holds.holds); q = ngx_queue_next(q))
    {
        roll->items[roll->n++] = ((ngx_mesh_hold_t *) q)->item;
    }

    roll->job.run = ngx_mesh_hold_run_roll;
    roll->job.free = ngx_mesh_hold_free_roll;
    roll->job.done = &ngx_mesh_holds.event;

    ngx_mesh_holds.roll = roll;
    ngx_mesh_holds.seen = ngx_mesh_holds.board->decisions;
    ngx_mesh_holds.stale = 0;
    ngx_mesh_holds.asked = ngx_current_msec;

    ngx_mesh_reader_post(&roll->job, 0);
}


/* Resumes the calls of the items in "roll"; without one, every call. */

static void
ngx_mesh_hold_wake(const ngx_mesh_roll_t *roll)
{
    ngx_event_t     *ev;
    ngx_queue_t     *q;
    ngx_mesh_hold_t *hold;

    for (q = ngx_queue_head(&ngx_mesh_holds.holds);
         q != ngx_queue_sentinel(&ngx_mesh_holds.holds); q = ngx_queue_next(q))
    {
        hold = (ngx_mesh_hold_t *) q;

        hold->decided |= roll != NULL
                         && bsearch(&hold->item, roll->items, roll->n,
                                    sizeof(uint32_t), ngx_mesh_hold_compare);

        if (roll == NULL || hold->decided) {
            ev = &hold->park->event;
            ngx_post_event(ev, &ngx_posted_events);
        }
    }
}


static void
ngx_mesh_hold_handler(ngx_event_t *ev)
{
    ngx_mesh_roll_t *roll;

    roll = ngx_mesh_holds.roll;

    if (roll != NULL && !roll->job.busy) {
        if (roll->n != 0) {
            ngx_mesh_hold_wake(roll);
        }

        ngx_mesh_job_drop(&roll->job);
        ngx_mesh_holds.roll = NULL;
    }

    if (ngx_mesh_holds.nholds == 0 || ev->timer_set) {
        return;
    }

    if (ngx_mesh_holds.leaving
        && ngx_current_msec - ngx_mesh_holds.left >= ngx_mesh_holds.grace)
    {
        ngx_mesh_hold_wake(NULL);

    } else if (ngx_mesh_holds.roll == NULL
               && (ngx_mesh_holds.stale
                   || ngx_mesh_holds.seen != ngx_mesh_holds.board->decisions
                   || ngx_current_msec - ngx_mesh_holds.asked
                          >= NGX_MESH_HOLD_REFRESH))
    {
        ngx_mesh_hold_ask();
    }

    ngx_add_timer(ev, NGX_MESH_HOLD_GLANCE);
}


void
ngx_mesh_hold_init_worker(ngx_cycle_t *cycle, ngx_mesh_main_conf_t *mmcf)
{
    static ngx_connection_t none = { .fd = (ngx_socket_t) -1 };

    ngx_core_conf_t *ccf;

    ccf = (ngx_core_conf_t *) ngx_get_conf(cycle->conf_ctx, ngx_core_module);

    ngx_queue_init(&ngx_mesh_holds.holds);

    ngx_mesh_holds.board = mesh_state_board(mmcf->state);
    ngx_mesh_holds.event.handler = ngx_mesh_hold_handler;
    ngx_mesh_holds.event.data = &none;
    ngx_mesh_holds.event.log = cycle->log;
    ngx_mesh_holds.event.cancelable = 1;

    /* worker_shutdown_timeout would close them with no answer */

    ngx_mesh_holds.grace =
        ccf->shutdown_timeout
            ? ngx_min(ccf->shutdown_timeout / 2, NGX_MESH_HOLD_GRACE)
            : NGX_MESH_HOLD_GRACE;
}


void
ngx_mesh_hold_begin(ngx_mesh_hold_t *hold, ngx_mesh_park_t *park,
                    ngx_msec_t most)
{
    hold->park = park;
    hold->decided = 0;

    ngx_queue_insert_tail(&ngx_mesh_holds.holds, &hold->queue);
    ngx_mesh_holds.nholds++;
    ngx_mesh_holds.stale |= hold->seen != ngx_mesh_holds.board->decisions;

    if (!ngx_mesh_holds.event.timer_set) {
        ngx_add_timer(&ngx_mesh_holds.event, NGX_MESH_HOLD_GLANCE);
    }

    ngx_mesh_park_sleep(park, most);
}


void
ngx_mesh_hold_end(ngx_mesh_hold_t *hold)
{
    if (hold->park != NULL) {
        hold->park = NULL;

        ngx_queue_remove(&hold->queue);
        ngx_mesh_holds.nholds--;
    }
}


void
ngx_mesh_hold_leave(void)
{
    ngx_mesh_holds.leaving = 1;
    ngx_mesh_holds.left = ngx_current_msec;
}
