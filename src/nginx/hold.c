#include "nginx/hold.h"

#include "api/launch.h"


#define NGX_MESH_HOLD_GLANCE 20 /* between looks at the counter */
#define NGX_MESH_HOLD_GRACE  3000

/* Another nginx, or a worker that dies, may commit without raising it. */
#define NGX_MESH_HOLD_REFRESH 1000


typedef bool (*ngx_mesh_hold_lasts_pt)(mesh_txn_t *txn, uint64_t key);

/* It keeps the keys whose wait is over, in order. */
typedef struct {
    ngx_mesh_job_t         job;
    ngx_mesh_hold_lasts_pt lasts;
    size_t                 n;
    uint64_t               keys[];
} ngx_mesh_roll_t;

/* The holds of one kind. */
typedef struct {
    ngx_event_t            event;
    _Atomic uint32_t      *counter;
    ngx_mesh_hold_lasts_pt lasts;
    ngx_queue_t            holds;
    size_t                 nholds;
    ngx_mesh_roll_t       *roll;
    uint32_t               seen;
    ngx_flag_t             stale;
    ngx_msec_t             asked;
} ngx_mesh_ward_t;


static struct {
    ngx_mesh_ward_t wards[NGX_MESH_HOLD_KINDS];
    ngx_flag_t      leaving;
    ngx_msec_t      left; /* when it began to */
    ngx_msec_t      grace;
} ngx_mesh_holds;


static int
ngx_mesh_hold_compare(const void *one, const void *two)
{
    uint64_t a = *(const uint64_t *) one, b = *(const uint64_t *) two;

    return (a > b) - (a < b);
}


static bool
ngx_mesh_hold_is_pending(mesh_txn_t *txn, uint64_t key)
{
    return mesh_item_is_pending(txn, (uint32_t) key);
}


static void
ngx_mesh_hold_run_roll(ngx_mesh_job_t *job, mesh_txn_t *txn)
{
    size_t           i, kept;
    ngx_mesh_roll_t *roll;

    roll = (ngx_mesh_roll_t *) job;

    qsort(roll->keys, roll->n, sizeof(uint64_t), ngx_mesh_hold_compare);

    for (i = 0, kept = 0; i < roll->n && txn->error == 0; i++) {
        if (!roll->lasts(txn, roll->keys[i])) {
            roll->keys[kept++] = roll->keys[i];
        }
    }

    roll->n = txn->error ? 0 : kept;
}


static void
ngx_mesh_hold_free_roll(ngx_mesh_job_t *job)
{
    ngx_free(job);
}


/* Asks the store, unless it can have nothing new to say. */

static void
ngx_mesh_hold_ask(ngx_mesh_ward_t *ward)
{
    ngx_queue_t     *q;
    ngx_mesh_roll_t *roll;

    if (ward->nholds == 0 || ward->roll != NULL
        || (!ward->stale && ward->seen == *ward->counter
            && ngx_current_msec - ward->asked < NGX_MESH_HOLD_REFRESH))
    {
        return;
    }

    roll = ngx_calloc(sizeof(ngx_mesh_roll_t) + ward->nholds * sizeof(uint64_t),
                      ngx_cycle->log);
    if (roll == NULL) {
        return;
    }

    for (q = ngx_queue_head(&ward->holds);
         q != ngx_queue_sentinel(&ward->holds); q = ngx_queue_next(q))
    {
        if (!((ngx_mesh_hold_t *) q)->abroad) {
            roll->keys[roll->n++] = ((ngx_mesh_hold_t *) q)->key;
        }
    }

    roll->lasts = ward->lasts;
    roll->job.run = ngx_mesh_hold_run_roll;
    roll->job.free = ngx_mesh_hold_free_roll;
    roll->job.done = &ward->event;

    ward->roll = roll;
    ward->seen = *ward->counter;
    ward->stale = 0;
    ward->asked = ngx_current_msec;

    ngx_mesh_reader_post(&roll->job, 0);
}


/* Resumes the requests of the keys in "roll"; without one, all of them. */

static void
ngx_mesh_hold_wake(ngx_mesh_ward_t *ward, const ngx_mesh_roll_t *roll)
{
    ngx_queue_t     *q;
    ngx_mesh_hold_t *hold;

    for (q = ngx_queue_head(&ward->holds);
         q != ngx_queue_sentinel(&ward->holds); q = ngx_queue_next(q))
    {
        hold = (ngx_mesh_hold_t *) q;

        hold->decided |= roll != NULL && !hold->abroad
                         && bsearch(&hold->key, roll->keys, roll->n,
                                    sizeof(uint64_t), ngx_mesh_hold_compare);

        if (roll == NULL || hold->decided) {
            ngx_post_event(hold->event, &ngx_posted_events);
        }
    }
}


static void
ngx_mesh_hold_handler(ngx_event_t *ev)
{
    ngx_mesh_ward_t *ward;

    ward = (ngx_mesh_ward_t *) ev;

    if (ward->roll != NULL && !ward->roll->job.busy) {
        if (ward->roll->n != 0) {
            ngx_mesh_hold_wake(ward, ward->roll);
        }

        ngx_mesh_job_drop(&ward->roll->job);
        ward->roll = NULL;
    }

    if (ward->nholds == 0) {
        return;
    }

    if (ngx_mesh_hold_is_closed()) {
        ngx_mesh_hold_wake(ward, NULL);

    } else {
        ngx_mesh_hold_ask(ward);
    }

    if (!ev->timer_set) {
        ngx_add_timer(ev, NGX_MESH_HOLD_GLANCE);
    }
}


static void
ngx_mesh_hold_init_ward(ngx_mesh_ward_t *ward, _Atomic uint32_t *counter,
                        ngx_mesh_hold_lasts_pt lasts, ngx_log_t *log)
{
    static ngx_connection_t none = { .fd = (ngx_socket_t) -1 };

    ngx_queue_init(&ward->holds);

    ward->counter = counter;
    ward->lasts = lasts;
    ward->event.handler = ngx_mesh_hold_handler;
    ward->event.data = &none;
    ward->event.log = log;
    ward->event.cancelable = 1;
}


void
ngx_mesh_hold_init_worker(ngx_cycle_t *cycle, ngx_mesh_main_conf_t *mmcf)
{
    mesh_board_t    *board;
    ngx_core_conf_t *ccf;

    ccf = (ngx_core_conf_t *) ngx_get_conf(cycle->conf_ctx, ngx_core_module);
    board = mesh_state_board(mmcf->state);

    ngx_mesh_hold_init_ward(&ngx_mesh_holds.wards[NGX_MESH_HOLD_ITEM],
                            &board->decisions, ngx_mesh_hold_is_pending,
                            cycle->log);
    ngx_mesh_hold_init_ward(&ngx_mesh_holds.wards[NGX_MESH_HOLD_RUN],
                            &board->advances, mesh_results_is_current,
                            cycle->log);

    /* worker_shutdown_timeout would close them with no answer */

    ngx_mesh_holds.grace =
        ccf->shutdown_timeout
            ? ngx_min(ccf->shutdown_timeout / 2, NGX_MESH_HOLD_GRACE)
            : NGX_MESH_HOLD_GRACE;
}


static ngx_mesh_ward_t *
ngx_mesh_hold_add(ngx_mesh_hold_t *hold, ngx_event_t *event)
{
    ngx_mesh_ward_t *ward;

    ward = &ngx_mesh_holds.wards[hold->kind];

    hold->event = event;
    hold->decided = 0;

    ngx_queue_insert_tail(&ward->holds, &hold->queue);
    ward->nholds++;

    if (!ward->event.timer_set) {
        ngx_add_timer(&ward->event, NGX_MESH_HOLD_GLANCE);
    }

    return ward;
}


void
ngx_mesh_hold_begin(ngx_mesh_hold_t *hold, ngx_mesh_park_t *park,
                    ngx_msec_t most)
{
    ngx_mesh_ward_t *ward;

    ward = ngx_mesh_hold_add(hold, &park->event);

    ngx_mesh_park_sleep(park, most);

    if (hold->seen != *ward->counter) {
        ward->stale = 1;
        ngx_mesh_hold_ask(ward);
    }
}


void
ngx_mesh_hold_host(ngx_mesh_hold_t *hold, ngx_event_t *event)
{
    hold->guest = 1;

    ngx_mesh_hold_add(hold, event)->stale = 1;
}


void
ngx_mesh_hold_end(ngx_mesh_hold_t *hold)
{
    if (hold->event != NULL) {
        hold->event = NULL;

        ngx_queue_remove(&hold->queue);
        ngx_mesh_holds.wards[hold->kind].nholds--;
    }
}


void
ngx_mesh_hold_review(void)
{
    size_t i;

    for (i = 0; i < NGX_MESH_HOLD_KINDS; i++) {
        ngx_mesh_hold_ask(&ngx_mesh_holds.wards[i]);
    }
}


void
ngx_mesh_hold_leave(void)
{
    size_t       i;
    ngx_queue_t *holds, *q;

    ngx_mesh_holds.leaving = 1;
    ngx_mesh_holds.left = ngx_current_msec;

    for (i = 0; i < NGX_MESH_HOLD_KINDS; i++) {
        holds = &ngx_mesh_holds.wards[i].holds;

        for (q = ngx_queue_head(holds); q != ngx_queue_sentinel(holds);
             q = ngx_queue_next(q))
        {
            if (((ngx_mesh_hold_t *) q)->guest) {
                ngx_post_event(((ngx_mesh_hold_t *) q)->event,
                               &ngx_posted_events);
            }
        }
    }
}


ngx_flag_t
ngx_mesh_hold_is_closed(void)
{
    return ngx_mesh_holds.leaving
           && ngx_current_msec - ngx_mesh_holds.left >= ngx_mesh_holds.grace;
}
