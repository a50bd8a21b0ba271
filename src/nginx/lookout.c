/*
 * A lookout waits for the decision of an item that another gateway has, or for
 * news of its run.  That one holds its question as it would a call, and is
 * asked again if it has nothing to tell in time.
 */

#include "nginx/desk.h"
#include "nginx/review.h"

#include "flow/record.h"


#define NGX_MESH_LOOKOUT_WATCH 5000
#define NGX_MESH_LOOKOUT_PAUSE 100 /* between questions */

/* Any more are held only for a pause, to leave room for other questions. */
#define NGX_MESH_LOOKOUT_TWINS 2048


struct ngx_mesh_lookout_s {
    ngx_mesh_job_t   job;
    ngx_event_t      event;
    uint32_t         item;
    uint64_t         mark; /* of a run, in place of an item */
    bool             decided;
    ngx_mesh_envoy_t envoy;
    ngx_mesh_hold_t *call; /* that it waits for */
    ngx_mesh_hold_t  hold; /* of its twin */
};


static ngx_uint_t ngx_mesh_lookout_twins;


/* A field's place in its table is its tag: add only at the ends. */

static const mesh_record_field_t ngx_mesh_lookout_asked[] = {
    mesh_record_value(ngx_mesh_lookout_t, item),
    mesh_record_value(ngx_mesh_lookout_t, mark),
};

static const mesh_record_field_t ngx_mesh_lookout_told[] = {
    mesh_record_value(ngx_mesh_lookout_t, decided),
};


static ngx_mesh_lookout_t *
ngx_mesh_lookout_create(ngx_event_handler_pt handler)
{
    static ngx_connection_t none = { .fd = (ngx_socket_t) -1 };

    ngx_mesh_lookout_t *lookout;

    lookout = ngx_calloc(sizeof(ngx_mesh_lookout_t), ngx_cycle->log);

    if (lookout != NULL) {
        lookout->event.handler = handler;
        lookout->event.data = &none;
        lookout->event.log = ngx_cycle->log;
    }

    return lookout;
}


static ngx_mesh_lookout_t *
ngx_mesh_lookout_of(ngx_event_t *ev)
{
    return (ngx_mesh_lookout_t *) ((u_char *) ev
                                   - offsetof(ngx_mesh_lookout_t, event));
}


static void
ngx_mesh_lookout_clear(ngx_event_t *ev)
{
    if (ev->timer_set) {
        ngx_del_timer(ev);
    }

    if (ev->posted) {
        ngx_delete_posted_event(ev);
    }
}


static void
ngx_mesh_lookout_wake_twin(ngx_event_t *ev)
{
    ngx_mesh_lookout_t *twin = ngx_mesh_lookout_of(ev);

    twin->decided = twin->hold.decided;
    ngx_mesh_lookout_twins--;

    ngx_mesh_lookout_clear(ev);
    ngx_mesh_hold_end(&twin->hold);
    ngx_mesh_job_finish(&twin->job);
}


static void
ngx_mesh_lookout_hold_twin(ngx_mesh_job_t *job)
{
    ngx_mesh_lookout_t *twin = (ngx_mesh_lookout_t *) job;

    twin->hold.kind = twin->mark ? NGX_MESH_HOLD_RUN : NGX_MESH_HOLD_ITEM;
    twin->hold.key = twin->mark ? twin->mark : twin->item;

    ngx_add_timer(&twin->event,
                  ngx_mesh_lookout_twins++ < NGX_MESH_LOOKOUT_TWINS
                      ? NGX_MESH_LOOKOUT_WATCH
                      : NGX_MESH_LOOKOUT_PAUSE);
    ngx_mesh_hold_host(&twin->hold, &twin->event);
}


static void
ngx_mesh_lookout_free_twin(ngx_mesh_job_t *job)
{
    ngx_free(job);
}


static ngx_mesh_job_t *
ngx_mesh_lookout_open(ngx_mesh_main_conf_t *mmcf, mesh_str_t question)
{
    ngx_mesh_lookout_t *twin;

    twin = ngx_mesh_lookout_create(ngx_mesh_lookout_wake_twin);

    if (twin == NULL
        || !mesh_record_unpack(mesh_record_form(ngx_mesh_lookout_asked),
                               question, twin, NULL))
    {
        ngx_free(twin);
        return NULL;
    }

    twin->job.send = ngx_mesh_lookout_hold_twin;
    twin->job.free = ngx_mesh_lookout_free_twin;

    return &twin->job;
}


static void
ngx_mesh_lookout_pack(const ngx_mesh_job_t *job, mesh_buf_t *question)
{
    mesh_record_pack(mesh_record_form(ngx_mesh_lookout_asked), job, NULL,
                     question);
}


static void
ngx_mesh_lookout_report(const ngx_mesh_job_t *twin, mesh_buf_t *answer)
{
    mesh_record_pack(mesh_record_form(ngx_mesh_lookout_told), twin, NULL,
                     answer);
}


static bool
ngx_mesh_lookout_learn(ngx_mesh_job_t *job, mesh_str_t answer)
{
    return mesh_record_unpack(mesh_record_form(ngx_mesh_lookout_told), answer,
                              job, NULL);
}


const ngx_mesh_envoy_kind_t ngx_mesh_lookout_kind = {
    .topic = NGX_MESH_PEER_DESK,
    .tag = 'w',
    .extra = NGX_MESH_LOOKOUT_WATCH,
    .pack = ngx_mesh_lookout_pack,
    .learn = ngx_mesh_lookout_learn,
    .open = ngx_mesh_lookout_open,
    .report = ngx_mesh_lookout_report,
};


/*
 * A home that is away may be back before the call's time is up.  It may answer
 * before the roster has it, when the call could not yet ask it for more.
 */

static void
ngx_mesh_lookout_hear(ngx_mesh_job_t *job)
{
    ngx_mesh_lookout_t *lookout = (ngx_mesh_lookout_t *) job;

    if (lookout->decided && !ngx_mesh_peer_is_down(lookout->envoy.gateway)) {
        lookout->call->decided = 1;
        ngx_post_event(lookout->call->event, &ngx_posted_events);

    } else {
        ngx_add_timer(&lookout->event, NGX_MESH_LOOKOUT_PAUSE);
    }
}


static void
ngx_mesh_lookout_ask(ngx_event_t *ev)
{
    ngx_mesh_envoy_send(&ngx_mesh_lookout_of(ev)->envoy, ngx_mesh_lookout_hear);
}


ngx_mesh_lookout_t *
ngx_mesh_lookout_begin(ngx_mesh_hold_t *hold, mesh_str_t home, uint32_t item)
{
    ngx_mesh_lookout_t *lookout;

    lookout = ngx_mesh_lookout_create(ngx_mesh_lookout_ask);

    if (lookout != NULL) {
        lookout->item = item;
        lookout->mark = hold->kind == NGX_MESH_HOLD_RUN ? hold->key : 0;
        lookout->call = hold;
        lookout->envoy.kind = &ngx_mesh_lookout_kind;
        lookout->envoy.job = &lookout->job;

        ngx_mesh_envoy_aim(&lookout->envoy, home);
        ngx_mesh_lookout_ask(&lookout->event);
    }

    return lookout;
}


void
ngx_mesh_lookout_end(ngx_mesh_lookout_t *lookout)
{
    ngx_mesh_envoy_recall(&lookout->envoy);
    ngx_mesh_lookout_clear(&lookout->event);
    ngx_free(lookout);
}
