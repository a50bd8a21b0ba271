#include "core/track.h"
#include "state/work.h"


/* The most that the events of an admission take, with a wrap of the ring. */
#define MESH_STEP_ADMISSION (2 * (MESH_EVENT_MAX + sizeof(mesh_session_t) + 16))


void
mesh_step_key(mesh_state_t *state, mesh_str_t session, mesh_session_key_t *key)
{
    mesh_str_t salt = { sizeof(state->ring.id), (char *) &state->ring.id };

    mesh_mac_digest(salt, session, key, sizeof(*key));

    /* the memory comes while the body is scanned, not under the lock */
    __builtin_prefetch(mesh_cache_bucket(state, key));
}


static mesh_call_slot_t *
mesh_step_find_call(mesh_state_t *state, uint32_t n, uint64_t id)
{
    mesh_call_slot_t *call;

    if (n == 0 || n > state->calls.touched) {
        return NULL;
    }

    call = mesh_slots_at(&state->calls, n);

    return call->head.id == id ? call : NULL;
}


static uint32_t
mesh_step_parent_slot(const mesh_plan_t *plan)
{
    return plan->context ? plan->context->slot : plan->slot;
}


/* A child of the call has come or gone; one that "failed" excuses it. */

static void
mesh_step_tell_parent(mesh_state_t *state, mesh_call_slot_t *parent,
                      int children, bool failed)
{
    mesh_flight_t *flight;

    if (parent != NULL) {
        flight = &parent->head.flight;
        mesh_journal_save(&state->journal, flight, sizeof(*flight));

        flight->children += children;
        flight->excused |= failed;
    }
}


/* It is the breaker's slot too, unless that is shared. */

static mesh_agent_slot_t *
mesh_step_agent(mesh_work_t *work, uint64_t key)
{
    return work->holder != NULL && work->holder->key == key
               ? work->holder
               : mesh_state_agent(work->state, key, work->step->now.mono);
}


static mesh_tally_t *
mesh_step_tally(mesh_work_t *work, uint64_t agent)
{
    mesh_agent_slot_t *slot;

    slot = mesh_step_agent(work, agent);
    mesh_journal_save(&work->state->journal, &slot->tally, sizeof(slot->tally));

    return &slot->tally;
}


static void
mesh_step_count_call(mesh_work_t *work, const mesh_plan_t *plan,
                     mesh_code_t code)
{
    bool          linked;
    mesh_tally_t *tally;

    if (plan->to != NULL) {
        linked = plan->context != NULL || (plan->staged && plan->hop);
        tally = mesh_step_tally(work, plan->to->key);

        tally->with_context += linked;
        tally->without_context += !linked;
        tally->refused += code != MESH_OK;
        tally->in_flight += code == MESH_OK;
    }

    if (code == MESH_CONTEXT_MISSING && plan->from != NULL) {
        mesh_step_tally(work, plan->from->key)->context_missing++;
    }
}


static uint32_t
mesh_step_launch(mesh_work_t *work, const mesh_plan_t *plan, uint32_t allowance)
{
    uint32_t          n;
    mesh_state_t     *state;
    mesh_call_slot_t *call;

    state = work->state;

    n = mesh_slots_take(&state->calls, &state->journal);
    call = mesh_slots_at(&state->calls, n);

    mesh_journal_save(&state->journal, &call->head, sizeof(call->head));

    call->head = (mesh_call_head_t){
        .id = plan->subject.head.call,
        .agent = plan->to->key,
        .breaker = plan->to->breaker->key,
        .flight = { .started = work->step->now.mono,
                    .epoch = work->scene.breaker.epoch,
                    .purse.allowance = allowance },
        .session = work->slot,
        .parent = mesh_step_parent_slot(plan),
        .pid = work->step->pid,
    };

    mesh_event_pack(&plan->subject, call->subject);

    return n;
}


/* Finds what would keep an admitted call out, and whether that may pass. */

static mesh_step_rc_t
mesh_step_survey(mesh_work_t *work, mesh_footing_t *footing)
{
    bool          recordable, patient;
    mesh_state_t *state;
    mesh_health_t health;

    state = work->state;
    health = atomic_load(&state->board.health);
    patient = !work->step->overdue && health != MESH_HEALTH_FAILED;

    recordable = state->restored && health != MESH_HEALTH_FAILED
                 && mesh_ring_room(&state->ring)
                        >= mesh_state_reserve(state) + MESH_STEP_ADMISSION;

    if (patient
        && (!recordable
            || (!work->room && state->ring.tail != state->ring.head)))
    {
        return MESH_STEP_WAIT;
    }

    if (!work->room || mesh_slots_left(&state->calls) == 0
        || (health == MESH_HEALTH_FULL && !work->step->pass
            && work->scene.session.head.generation == 0))
    {
        footing->obstacle = MESH_GATEWAY_FULL;

    } else if (!recordable && !work->step->pass) {
        footing->obstacle = MESH_STORE_UNAVAILABLE;
    }

    return MESH_STEP_DONE;
}


static mesh_step_rc_t
mesh_step_prepare(mesh_work_t *work, const mesh_plan_t *plan,
                  mesh_footing_t *footing)
{
    bool stored;

    work->room = true;

    if (plan->subject.session.len != 0) {
        stored = plan->context != NULL || plan->named || plan->joins
                 || plan->resumed;

        if (mesh_work_get_session(work, stored) != MESH_STEP_DONE) {
            return MESH_STEP_LOAD;
        }

        footing->unreadable =
            work->slot == 0 && work->step->loaded == MESH_ROW_UNREADABLE;

        work->room = mesh_cache_make_room(work->state, work->step, work->slot,
                                          &work->scene.session);
    }

    return mesh_step_survey(work, footing);
}


mesh_step_rc_t
mesh_step_admit(mesh_state_t *state, mesh_step_t *step, const mesh_plan_t *plan,
                mesh_verdict_t *verdict, mesh_ticket_t *ticket)
{
    mesh_work_t        work;
    mesh_events_t     *events;
    mesh_step_rc_t     rc;
    mesh_footing_t     footing = { 0 };
    mesh_call_slot_t  *parent;
    mesh_agent_slot_t *agent;

    mesh_work_begin(&work, state, step);

    rc = mesh_step_prepare(&work, plan, &footing);
    if (rc != MESH_STEP_DONE) {
        return rc;
    }

    if (plan->to != NULL) {
        mesh_work_get_breaker(&work, plan->to->breaker->key);

        agent = mesh_step_agent(&work, plan->to->key);

        footing.vitals = &agent->vitals;
        footing.in_flight = agent->tally.in_flight;
    }

    parent = mesh_step_find_call(state, mesh_step_parent_slot(plan),
                                 plan->subject.head.parent);
    footing.parent = parent ? &parent->head.flight.purse : NULL;

    mesh_admit_decide(plan, &footing, &work.scene, verdict);

    if (mesh_work_lacks_quotes(&work)) {
        mesh_state_commit(state);
        return MESH_STEP_QUOTE;
    }

    if (mesh_admit_is_dry(plan, verdict)) {
        mesh_work_record(&work, mesh_state_reserve(state));
        mesh_work_put_scene(&work);
        mesh_step_tell_parent(state, parent, 0,
                              plan->trial && verdict->code == plan->pending);
        mesh_state_commit(state);

        return MESH_STEP_DONE;
    }

    events = &work.scene.events;

    if (verdict->code != MESH_OK && events->n == 1 && !work.scene.changed
        && mesh_fold_absorb(state, &events->items[0],
                            work.scene.session.head.generation != 0, step->now))
    {
        events->n = 0;
    }

    mesh_work_record(&work, mesh_state_reserve(state));
    mesh_work_put_scene(&work);
    mesh_step_count_call(&work, plan, verdict->code);

    *ticket = (mesh_ticket_t){ .call = plan->subject.head.call };

    if (verdict->code == MESH_OK && plan->to != NULL) {
        ticket->slot = mesh_step_launch(&work, plan, verdict->allowance);
        mesh_step_tell_parent(state, parent, 1, false);

    } else {
        mesh_step_tell_parent(state, parent, 0, !plan->observe);
    }

    mesh_state_commit(state);
    mesh_meter_call(&state->meter, plan, verdict->code);

    if (verdict->code != MESH_OK) {
        mesh_meter_events(&state->meter, events, 0);
    }

    return MESH_STEP_DONE;
}


/* Sets the scene of a call in flight; NULL if it is in flight no longer. */

static mesh_call_slot_t *
mesh_step_resume_call(mesh_work_t *work, const mesh_ticket_t *ticket,
                      mesh_event_t *subject)
{
    mesh_str_t        packed;
    mesh_call_slot_t *call;

    call = mesh_step_find_call(work->state, ticket->slot, ticket->call);
    if (call == NULL) {
        return NULL;
    }

    packed = (mesh_str_t){ sizeof(call->subject), call->subject };

    if (!mesh_event_unpack(&packed, subject)) {
        return NULL;
    }

    work->slot = call->head.session;
    work->room = true;

    mesh_cache_get(work->state, work->slot, &work->scene.session);
    mesh_work_get_breaker(work, call->head.breaker);

    return call;
}


static void
mesh_step_take_pulse(mesh_work_t *work, const mesh_call_slot_t *call,
                     const mesh_outcome_t *outcome)
{
    mesh_msec_t    now;
    mesh_vitals_t *vitals;

    now = work->step->now.mono;
    vitals = &mesh_step_agent(work, call->head.agent)->vitals;

    mesh_journal_save(&work->state->journal, vitals, sizeof(*vitals));

    mesh_vitals_note(vitals, outcome->code != MESH_OK,
                     now - call->head.flight.started, now);
}


static void
mesh_step_land(mesh_work_t *work, const mesh_ticket_t *ticket,
               uint64_t parent_id, bool failed, uint32_t tokens)
{
    mesh_state_t     *state;
    mesh_tally_t     *tally;
    mesh_call_slot_t *call, *parent;

    state = work->state;
    call = mesh_slots_at(&state->calls, ticket->slot);

    tally = mesh_step_tally(work, call->head.agent);
    tally->in_flight -= tally->in_flight != 0;
    tally->failed += failed;

    parent = mesh_step_find_call(state, call->head.parent, parent_id);
    mesh_step_tell_parent(state, parent, -1, failed);

    /* that has journalled all of its flight */

    if (parent != NULL) {
        parent->head.flight.purse.spent =
            mesh_budget_add(parent->head.flight.purse.spent, tokens);
    }

    mesh_journal_set(&state->journal, call->head.id, 0);
    mesh_slots_give(&state->calls, &state->journal, ticket->slot, false);
}


mesh_step_rc_t
mesh_step_settle(mesh_state_t *state, mesh_step_t *step,
                 const mesh_ticket_t *ticket, const mesh_outcome_t *outcome,
                 mesh_ruling_t *ruling)
{
    bool              reflects;
    uint64_t          agent;
    mesh_work_t       work;
    mesh_event_t      subject;
    mesh_flight_t     flight;
    mesh_call_slot_t *call;

    mesh_work_begin(&work, state, step);

    call = mesh_step_resume_call(&work, ticket, &subject);
    if (call == NULL) {
        *ruling = (mesh_ruling_t){ 0 };
        return MESH_STEP_DONE;
    }

    agent = call->head.agent;
    flight = call->head.flight;

    reflects = outcome->plan != NULL && outcome->plan->policy->healing.enabled
               && mesh_judge_reflects(&flight, outcome, &work.scene);

    work.scene.room =
        ((outcome->plan != NULL && outcome->code != MESH_OK)
         || (outcome->budgeted && outcome->tokens != 0)
         || mesh_track_wants(outcome->people, outcome->code))
        && mesh_cache_make_room(state, step, work.slot, &work.scene.session);

    mesh_judge_settle(&subject, &flight, outcome, &work.scene, ruling);

    if (mesh_work_lacks_quotes(&work)) {
        mesh_state_commit(state);
        return MESH_STEP_QUOTE;
    }

    mesh_work_record(&work, state->ring.size / 16);
    mesh_work_put_scene(&work);

    if (mesh_judge_goes_on(ruling)) {
        mesh_journal_set(&state->journal, call->head.flight, flight);

    } else {
        if (reflects) {
            mesh_step_take_pulse(&work, call, outcome);
        }

        mesh_step_land(&work, ticket, subject.head.parent,
                       outcome->code != MESH_OK, flight.purse.spent);
    }

    mesh_state_commit(state);

    mesh_meter_events(&state->meter, &work.scene.events, agent);
    mesh_meter_tokens(&state->meter, &subject, agent, outcome->tokens);

    return MESH_STEP_DONE;
}


bool
mesh_step_is_halted(mesh_state_t *state, const mesh_ticket_t *ticket)
{
    const mesh_call_slot_t    *call;
    const mesh_session_slot_t *session;

    call = mesh_step_find_call(state, ticket->slot, ticket->call);
    if (call == NULL) {
        return false;
    }

    session = mesh_slots_at(&state->sessions, call->head.session);

    return session->head.cause != MESH_OK;
}


void
mesh_step_tell(mesh_state_t *state, mesh_step_t *step, mesh_event_type_t type,
               const mesh_event_t *about, const mesh_agent_t *agent)
{
    mesh_work_t work;

    mesh_work_begin(&work, state, step);
    mesh_event_add(&work.scene.events, type, about);
    mesh_work_record(&work, mesh_state_reserve(state));
    mesh_state_commit(state);

    mesh_meter_events(&state->meter, &work.scene.events, agent->key);
}


void
mesh_step_vouch(mesh_state_t *state, mesh_step_t *step,
                const mesh_ticket_t *ticket)
{
    mesh_work_t       work;
    mesh_event_t      subject;
    mesh_call_slot_t *call;

    mesh_work_begin(&work, state, step);

    call = mesh_step_resume_call(&work, ticket, &subject);

    if (call != NULL) {
        mesh_judge_vouch(&subject, &call->head.flight, &work.scene);

        mesh_work_record(&work, 0);
        mesh_work_put_scene(&work);
        mesh_state_commit(state);
    }
}


mesh_step_rc_t
mesh_step_control(mesh_state_t *state, mesh_step_t *step,
                  const mesh_control_t *control)
{
    mesh_work_t work;

    mesh_work_begin(&work, state, step);

    if (!state->restored || state->board.health == MESH_HEALTH_FAILED) {
        return MESH_STEP_WAIT;
    }

    if (control->agent != NULL) {
        mesh_work_get_breaker(&work, control->agent->breaker->key);

    } else {
        if (mesh_work_get_session(&work, true) != MESH_STEP_DONE) {
            return MESH_STEP_LOAD;
        }

        if (work.scene.session.head.generation == 0) {
            return step->loaded == MESH_ROW_UNREADABLE ? MESH_STEP_WAIT
                                                       : MESH_STEP_UNKNOWN;
        }

        work.room = (work.slot != 0 && control->tokens == 0)
                    || mesh_cache_make_room(state, step, work.slot,
                                            &work.scene.session);

        if (!work.room) {
            return MESH_STEP_WAIT;
        }
    }

    mesh_control_apply(control, &work.scene);

    if (work.scene.events.n == 0) {
        return MESH_STEP_DONE;
    }

    if (mesh_work_put_events(&work, 0)) {
        mesh_work_put_scene(&work);
    }

    mesh_state_commit(state);

    if (step->position == 0) {
        return MESH_STEP_WAIT;
    }

    mesh_meter_events(&state->meter, &work.scene.events, 0);

    return MESH_STEP_DONE;
}


void
mesh_step_reap(mesh_state_t *state, mesh_now_t now, int32_t pid,
               mesh_code_t code)
{
    mesh_step_t       step = { .now = now };
    mesh_ticket_t     ticket;
    mesh_ruling_t     ruling;
    mesh_outcome_t    outcome = { .code = code, .attempts = 1 };
    mesh_call_slot_t *call;

    for (ticket.slot = 1; ticket.slot <= state->calls.touched; ticket.slot++) {
        call = mesh_slots_at(&state->calls, ticket.slot);
        ticket.call = call->head.id;

        if (ticket.call != 0 && call->head.pid == pid) {
            (void) mesh_step_settle(state, &step, &ticket, &outcome, &ruling);
        }
    }

    mesh_state_dismiss(state, pid);
}


void
mesh_step_tick(mesh_state_t *state, mesh_now_t now, bool closing)
{
    mesh_event_t gap = { .head.type = MESH_EVENT_GAP, .count = state->gap };

    mesh_fold_flush(state, now, closing);

    if (gap.count != 0 && mesh_state_note(state, &gap, now.wall)) {
        mesh_journal_set(&state->journal, state->gap, 0);
        mesh_state_commit(state);
    }
}
