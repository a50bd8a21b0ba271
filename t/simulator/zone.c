/*
 * Steps on the zone, in place of nginx/zone.c, park.c and load.c.
 */

#include "simulator.h"


mesh_state_t *
sim_zone_lock(void)
{
    mesh_state_recover(sim.zone);

    return sim.zone;
}


static mesh_step_t
sim_zone_step(const sim_request_t *r, mesh_str_t session)
{
    mesh_step_t step = { .now = sim.now,
                         .lifetime = SIM_LIFETIME(r->worker),
                         .pid = r->worker->pid,
                         .quoted = true };

    mesh_step_key(sim.zone, session, &step.key);

    return step;
}


/* The row lasts until the next one is loaded. */

static void
sim_zone_load(mesh_step_t *step, mesh_str_t session)
{
    static mesh_row_t row;

    mesh_txn_t txn;

    step->loaded = MESH_ROW_READ;
    step->row = mesh_str("");

    mesh_store_begin(&txn, &sim.store, false);

    if (mesh_rows_get(&txn, session, 0, &row)) {
        sim_saw(LOAD);
        step->row = mesh_session_bytes(&row.session);
    }

    (void) mesh_store_end(&txn);
}


bool
sim_zone_admit(sim_request_t *r)
{
    sim_call_t    *call = r->call;
    mesh_str_t     session = call->plan.subject.session;
    mesh_step_t    step = sim_zone_step(r, session);
    mesh_step_rc_t rc;

    while ((rc = mesh_step_admit(sim_zone_lock(), &step, &call->plan,
                                 &call->verdict, &call->ticket))
           == MESH_STEP_LOAD)
    {
        sim_zone_load(&step, session);
    }

    if (rc != MESH_STEP_DONE) {
        r->wake = sim.now.mono + 1;
        return false;
    }

    if (step.urgent || (sim.sync_each && call->ticket.slot != 0)) {
        r->position = step.position;
    }

    call->moment = ++sim.moment;

    return true;
}


bool
sim_zone_control(sim_request_t *r, const mesh_control_t *control, bool *found)
{
    mesh_step_t    step = sim_zone_step(r, control->session);
    mesh_step_rc_t rc;

    while ((rc = mesh_step_control(sim_zone_lock(), &step, control))
           == MESH_STEP_LOAD)
    {
        sim_zone_load(&step, control->session);
    }

    *found = rc == MESH_STEP_DONE;

    r->position = step.position;
    r->wake = sim.now.mono + (rc == MESH_STEP_WAIT);

    return rc != MESH_STEP_WAIT;
}


void
sim_zone_settle(sim_request_t *r)
{
    sim_call_t *call = r->call;
    mesh_step_t step = sim_zone_step(r, call->plan.subject.session);

    if (mesh_step_settle(sim_zone_lock(), &step, &call->ticket, &call->outcome,
                         &call->ruling)
        != MESH_STEP_DONE)
    {
        sim_fail("a call could not be settled");
    }

    if (call->ruling.action == MESH_RULING_HALT) {
        r->position = step.position;
    }

    call->moment = ++sim.moment;
}
