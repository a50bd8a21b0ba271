#include "core/breaker.h"


mesh_breaker_state_t
mesh_breaker_state(const mesh_breaker_t      *breaker,
                   const mesh_breaker_conf_t *conf, mesh_msec_t now)
{
    if (!breaker->open) {
        return MESH_BREAKER_CLOSED;
    }

    if (breaker->forced || now - breaker->opened < conf->cooldown) {
        return MESH_BREAKER_OPEN;
    }

    return MESH_BREAKER_HALF_OPEN;
}


mesh_str_t
mesh_breaker_state_name(mesh_breaker_state_t state)
{
    static const mesh_str_t names[] = {
        [MESH_BREAKER_CLOSED] = MESH_STR("closed"),
        [MESH_BREAKER_OPEN] = MESH_STR("open"),
        [MESH_BREAKER_HALF_OPEN] = MESH_STR("half_open"),
    };

    return names[state];
}


uint32_t
mesh_breaker_wait(const mesh_breaker_t      *breaker,
                  const mesh_breaker_conf_t *conf, mesh_msec_t now)
{
    mesh_msec_t left;

    switch (mesh_breaker_state(breaker, conf, now)) {

    case MESH_BREAKER_CLOSED:
        return 0;

    case MESH_BREAKER_HALF_OPEN:
        /* the probe may answer at any moment */
        return breaker->probe != 0 && now < breaker->lease;

    default:
        left = conf->cooldown;

        if (!breaker->forced && now > breaker->opened) {
            left -= now - breaker->opened;
        }

        return (uint32_t) mesh_max((left + MESH_SECOND - 1) / MESH_SECOND, 1);
    }
}


void
mesh_breaker_admit(mesh_breaker_t *breaker, const mesh_breaker_conf_t *conf,
                   uint64_t call, mesh_msec_t now)
{
    if (breaker->open) {
        breaker->probe = call;
        breaker->lease = now + mesh_max(conf->cooldown, MESH_BREAKER_MIN_LEASE);
    }
}


static void
mesh_breaker_open(mesh_breaker_t *breaker, mesh_msec_t now)
{
    breaker->open = true;
    breaker->opened = now;
    breaker->probe = 0;
    breaker->epoch++;
}


mesh_breaker_change_t
mesh_breaker_succeed(mesh_breaker_t *breaker, uint32_t epoch)
{
    if (epoch != breaker->epoch) {
        return MESH_BREAKER_SAME;
    }

    if (breaker->open) {
        mesh_breaker_reset(breaker);
        return MESH_BREAKER_RECOVERED;
    }

    breaker->failures = 0;

    return MESH_BREAKER_SAME;
}


mesh_breaker_change_t
mesh_breaker_fail(mesh_breaker_t *breaker, const mesh_breaker_conf_t *conf,
                  uint32_t epoch, mesh_msec_t now)
{
    bool was_open;

    if (epoch != breaker->epoch) {
        return MESH_BREAKER_SAME;
    }

    was_open = breaker->open;

    if (++breaker->failures < conf->failure_threshold && !was_open) {
        return MESH_BREAKER_SAME;
    }

    mesh_breaker_open(breaker, now);

    return was_open ? MESH_BREAKER_REOPENED : MESH_BREAKER_TRIPPED;
}


void
mesh_breaker_release(mesh_breaker_t *breaker, uint64_t call)
{
    if (breaker->probe == call) {
        breaker->probe = 0;
    }
}


void
mesh_breaker_force(mesh_breaker_t *breaker, mesh_msec_t now)
{
    mesh_breaker_open(breaker, now);
    breaker->forced = true;
    breaker->observed = false;
}


void
mesh_breaker_reset(mesh_breaker_t *breaker)
{
    *breaker = (mesh_breaker_t){ .epoch = breaker->epoch + 1 };
}
