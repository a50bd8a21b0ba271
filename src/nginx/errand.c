#include "nginx/errand.h"
#include "nginx/load.h"
#include "nginx/reader.h"
#include "nginx/zone.h"


static void
ngx_mesh_errand_drop_load(ngx_mesh_errand_t *errand)
{
    if (errand->load != NULL) {
        ngx_mesh_job_drop(errand->load);
        errand->load = NULL;
    }
}


static void
ngx_mesh_errand_load(ngx_mesh_errand_t *errand)
{
    ngx_event_t *ev = &errand->event;

    ngx_mesh_errand_drop_load(errand);

    if (!ngx_exiting && !ngx_terminate) {
        errand->load = ngx_mesh_load_create(errand->session, ev->log);
    }

    if (errand->load == NULL) {
        errand->step.loaded = MESH_ROW_UNREADABLE;
        ev->handler(ev);
        return;
    }

    errand->load->done = ev;
    ngx_mesh_reader_post(errand->load, 0);
}


static void
ngx_mesh_errand_handler(ngx_event_t *ev)
{
    mesh_step_t       *step;
    mesh_step_rc_t     rc;
    ngx_mesh_errand_t *errand;

    errand = ev->data;
    step = &errand->step;

    step->now = ngx_mesh_zone_now();

    if (errand->load != NULL) {
        (void) ngx_mesh_load_supply(errand->load, step);
    }

    if (errand->mmcf->cluster != NULL) {
        ngx_mesh_deal_ready(errand->mmcf->cluster, &errand->deal, step,
                            errand->observes);
    }

    rc = errand->take(errand, ngx_mesh_zone_lock(errand->mmcf));
    ngx_mesh_zone_unlock(errand->mmcf);

    if (ngx_mesh_deal_is_needed(rc)) {
        ngx_mesh_deal_send(errand->deal, rc, ev);
        return;
    }

    if (rc == MESH_STEP_LOAD) {
        ngx_mesh_errand_load(errand);
        return;
    }

    if (rc == MESH_STEP_DONE && errand->mmcf->cluster != NULL) {
        ngx_mesh_deal_close(&errand->deal, step, errand->over);
    }

    ngx_mesh_deal_drop(&errand->deal);
    ngx_mesh_errand_drop_load(errand);

    errand->done(errand, rc);
}


void
ngx_mesh_errand_start(ngx_mesh_errand_t *errand)
{
    errand->event.handler = ngx_mesh_errand_handler;
    errand->event.data = errand;
    errand->event.log = ngx_cycle->log;

    if (errand->deal == NULL
        || !ngx_mesh_deal_redirect(errand->deal, &errand->event))
    {
        ngx_mesh_errand_handler(&errand->event);
    }
}
