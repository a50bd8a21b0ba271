/*
 * A question is its kind's tag, and what "pack" wrote.  An answer is a byte
 * that is zero unless the store has failed, and what "report" wrote.
 */

#include "nginx/envoy.h"
#include "nginx/roster.h"
#include "nginx/zone.h"


#define NGX_MESH_ENVOY_KINDS 16

/* Strangers' tickets have the roster renewed once in this time, at most. */
#define NGX_MESH_ENVOY_ROLL 50


/* A question that this worker is answering. */
typedef struct {
    ngx_event_t                  event;
    const ngx_mesh_envoy_kind_t *kind;
    ngx_mesh_asker_t            *asker;
    ngx_mesh_job_t              *twin;
} ngx_mesh_visit_t;


static struct {
    ngx_mesh_main_conf_t        *mmcf;
    const ngx_mesh_envoy_kind_t *kinds[NGX_MESH_ENVOY_KINDS];
    size_t                       nkinds;
} ngx_mesh_envoys;


static void
ngx_mesh_envoy_answer(ngx_event_t *ev)
{
    mesh_buf_t        answer = { 0 };
    mesh_str_t        text;
    ngx_mesh_visit_t *visit;

    visit = (ngx_mesh_visit_t *) ev;

    mesh_buf_add(&answer, &(uint8_t){ visit->twin->error != 0 }, 1);

    if (visit->twin->error == 0) {
        visit->kind->report(visit->twin, &answer);
    }

    text = mesh_buf_str(&answer);

    ngx_mesh_job_drop(visit->twin);
    ngx_mesh_peer_answer(visit->asker, answer.failed ? NULL : &text);

    mesh_buf_free(&answer);
    ngx_free(visit);
}


static const ngx_mesh_envoy_kind_t *
ngx_mesh_envoy_kind(mesh_str_t question)
{
    size_t i;

    for (i = 0; question.len != 0 && i < ngx_mesh_envoys.nkinds; i++) {
        if (ngx_mesh_envoys.kinds[i]->tag == (uint8_t) question.data[0]) {
            return ngx_mesh_envoys.kinds[i];
        }
    }

    return NULL;
}


static void
ngx_mesh_envoy_receive(ngx_mesh_asker_t *asker, mesh_str_t question)
{
    ngx_mesh_job_t              *twin;
    ngx_mesh_visit_t            *visit;
    const ngx_mesh_envoy_kind_t *kind;

    kind = ngx_mesh_envoy_kind(question);
    visit = kind ? ngx_calloc(sizeof(ngx_mesh_visit_t), ngx_cycle->log) : NULL;

    twin = visit
               ? kind->open(ngx_mesh_envoys.mmcf,
                            (mesh_str_t){ question.len - 1, question.data + 1 })
               : NULL;

    if (twin == NULL) {
        ngx_free(visit);
        ngx_mesh_peer_answer(asker, NULL);
        return;
    }

    visit->event.handler = ngx_mesh_envoy_answer;
    visit->event.log = ngx_cycle->log;
    visit->kind = kind;
    visit->asker = asker;
    visit->twin = twin;

    twin->done = &visit->event;
    ngx_mesh_job_post(twin);
}


void
ngx_mesh_envoy_serve(ngx_mesh_main_conf_t        *mmcf,
                     const ngx_mesh_envoy_kind_t *kind)
{
    if (ngx_mesh_envoys.nkinds == NGX_MESH_ENVOY_KINDS) {
        ngx_abort();
    }

    ngx_mesh_envoys.mmcf = mmcf;
    ngx_mesh_envoys.kinds[ngx_mesh_envoys.nkinds++] = kind;

    ngx_mesh_peer_serve(kind->topic, ngx_mesh_envoy_receive);
}


void
ngx_mesh_envoy_aim(ngx_mesh_envoy_t *envoy, mesh_str_t gateway)
{
    if (gateway.len == 0 || ngx_mesh_home_is_here(gateway)) {
        envoy->gateway.len = 0;
        return;
    }

    gateway.len = ngx_min(gateway.len, sizeof(envoy->name));
    ngx_memmove(envoy->name, gateway.data, gateway.len);

    envoy->gateway = (mesh_str_t){ gateway.len, envoy->name };
}


static void
ngx_mesh_envoy_end(ngx_mesh_envoy_t *envoy, int error)
{
    envoy->job->error = error;
    envoy->then(envoy->job);
}


static const ngx_mesh_member_t *
ngx_mesh_envoy_member(mesh_str_t gateway)
{
    size_t                   n;
    const ngx_mesh_member_t *members;

    for (n = ngx_mesh_roster_members(&members); n != 0; n--) {
        if (mesh_str_eq(members[n - 1].name, gateway)) {
            return &members[n - 1];
        }
    }

    return NULL;
}


static void ngx_mesh_envoy_search(ngx_mesh_envoy_t *envoy);


static void
ngx_mesh_envoy_miss(ngx_mesh_envoy_t *envoy)
{
    const ngx_mesh_member_t *member;

    member = ngx_mesh_envoy_member(envoy->gateway);

    if (!envoy->movable || envoy->home.life == 0 || envoy->home.oust.len != 0
        || ngx_mesh_roster_epoch() == 0 || (member != NULL && member->up))
    {
        ngx_mesh_envoy_end(envoy, NGX_MESH_ENVOY_AWAY);
        return;
    }

    envoy->home.oust = envoy->gateway;
    ngx_mesh_envoy_search(envoy);
}


static void
ngx_mesh_envoy_hear(void *data, const mesh_str_t *answer)
{
    ngx_mesh_envoy_t *envoy = data;

    envoy->question = NULL;

    if (answer != NULL && answer->len != 0 && answer->data[0] != 0) {
        ngx_mesh_envoy_end(envoy, EIO);

    } else if (answer != NULL && answer->len != 0
               && envoy->kind->learn(
                   envoy->job,
                   (mesh_str_t){ answer->len - 1, answer->data + 1 }))
    {
        ngx_mesh_envoy_end(envoy, 0);

    } else {
        envoy->doubtful = 1;
        ngx_mesh_envoy_miss(envoy);
    }
}


static void
ngx_mesh_envoy_go(ngx_mesh_envoy_t *envoy)
{
    mesh_buf_t                   question = { 0 };
    const ngx_mesh_envoy_kind_t *kind;

    if (envoy->gateway.len == 0) {
        envoy->job->then = envoy->then;
        ngx_mesh_job_run(envoy->job);

        return;
    }

    kind = envoy->kind;

    mesh_buf_add(&question, &kind->tag, 1);
    kind->pack(envoy->job, &question);

    if (!question.failed) {
        envoy->question = ngx_mesh_peer_ask(
            envoy->gateway, kind->topic, mesh_buf_str(&question), kind->extra,
            ngx_mesh_envoy_hear, envoy);
    }

    mesh_buf_free(&question);

    if (envoy->question == NULL) {
        ngx_mesh_envoy_miss(envoy);
    }
}


static void
ngx_mesh_envoy_found(void *data, const mesh_str_t *gateway)
{
    ngx_mesh_envoy_t *envoy = data;

    envoy->search = NULL;

    if (gateway == NULL && !ngx_mesh_envoys.mmcf->cluster->local) {
        ngx_mesh_envoy_end(envoy, NGX_MESH_ENVOY_AWAY);
        return;
    }

    if (gateway != NULL && gateway->len == 0) {
        envoy->homeless = 1;
        ngx_mesh_envoy_end(envoy, 0);

        return;
    }

    if (gateway == NULL && envoy->home.life != 0) {
        ngx_mesh_roster_owe();
    }

    ngx_mesh_envoy_aim(envoy, gateway ? *gateway : mesh_str(""));
    ngx_mesh_envoy_go(envoy);
}


static void
ngx_mesh_envoy_search(ngx_mesh_envoy_t *envoy)
{
    envoy->search =
        ngx_mesh_home_find(&envoy->home, ngx_mesh_envoy_found, envoy);

    if (envoy->search == NULL) {
        ngx_mesh_envoy_found(envoy, NULL);
    }
}


static void
ngx_mesh_envoy_begin(ngx_mesh_envoy_t *envoy, const ngx_mesh_home_t *home,
                     ngx_mesh_job_pt then)
{
    envoy->job->busy = 1;
    envoy->job->error = 0;
    envoy->homeless = 0;
    envoy->doubtful = 0;
    envoy->home = *home;
    envoy->then = then;
}


void
ngx_mesh_envoy_send(ngx_mesh_envoy_t *envoy, ngx_mesh_job_pt then)
{
    ngx_mesh_envoy_begin(envoy, &(ngx_mesh_home_t){ 0 }, then);
    ngx_mesh_envoy_go(envoy);
}


/* One that has just joined is on the roster only from the next beat. */

static void
ngx_mesh_envoy_call_roll(ngx_event_t *ev)
{
    mesh_msec_t       now;
    ngx_flag_t        stranger, current;
    ngx_mesh_envoy_t *envoy;

    envoy = (ngx_mesh_envoy_t *) ((u_char *) ev
                                  - offsetof(ngx_mesh_envoy_t, pause));

    now = ngx_mesh_zone_now().mono;
    stranger = envoy->gateway.len != 0 && ngx_mesh_roster_epoch() != 0
               && ngx_mesh_envoy_member(envoy->gateway) == NULL;
    current =
        stranger && ev->timedout && ngx_mesh_roster_is_current(envoy->since);

    if (!stranger || current) {
        envoy->gateway.len = stranger ? 0 : envoy->gateway.len;
        ngx_mesh_envoy_go(envoy);

    } else if (now - envoy->since
               > (mesh_msec_t) ngx_mesh_envoys.mmcf->cluster->timeout
                     + NGX_MESH_ENVOY_DISK)
    {
        ngx_mesh_envoy_end(envoy, NGX_MESH_ENVOY_AWAY);

    } else {
        ngx_add_timer(ev, NGX_MESH_ENVOY_ROLL
                              - (ngx_msec_t) now % NGX_MESH_ENVOY_ROLL);
    }
}


void
ngx_mesh_envoy_present(ngx_mesh_envoy_t *envoy, ngx_mesh_job_pt then)
{
    static ngx_connection_t none = { .fd = (ngx_socket_t) -1 };

    ngx_mesh_envoy_begin(envoy, &(ngx_mesh_home_t){ 0 }, then);

    envoy->since = ngx_mesh_zone_now().mono + 1;
    envoy->pause = (ngx_event_t){ .handler = ngx_mesh_envoy_call_roll,
                                  .data = &none,
                                  .log = ngx_cycle->log };

    ngx_mesh_envoy_call_roll(&envoy->pause);
}


void
ngx_mesh_envoy_seek(ngx_mesh_envoy_t *envoy, const ngx_mesh_home_t *home,
                    ngx_mesh_job_pt then)
{
    envoy->gateway.len = 0;

    ngx_mesh_envoy_begin(envoy, home, then);
    ngx_mesh_envoy_search(envoy);
}


void
ngx_mesh_envoy_recall(ngx_mesh_envoy_t *envoy)
{
    if (envoy->pause.timer_set) {
        ngx_del_timer(&envoy->pause);
    }

    if (envoy->search != NULL) {
        ngx_mesh_home_forget(envoy->search);
        envoy->search = NULL;
    }

    if (envoy->question != NULL) {
        ngx_mesh_peer_forget(envoy->question);
        envoy->question = NULL;
    }
}
