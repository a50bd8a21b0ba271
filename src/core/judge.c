#include "core/retry.h"
#include "core/track.h"


mesh_code_t
mesh_judge_status(unsigned status)
{
    if (status >= 500) {
        return MESH_AGENT_ERROR;
    }

    return status >= 400 ? MESH_CALL_REJECTED : MESH_OK;
}


/* Why a failure is not held against the agent; NULL if it is. */

static const char *
mesh_judge_excuse(const mesh_flight_t *flight, const mesh_outcome_t *outcome,
                  const mesh_scene_t *scene)
{
    if (scene->session.head.cause != MESH_OK) {
        return "not held against the agent: the session is halted";
    }

    if (flight->excused) {
        return "not held against the agent: a call that it made was refused or "
               "failed";
    }

    /* under one timeout for all, the outermost call of a chain ends first */

    if (outcome->code == MESH_AGENT_TIMEOUT && flight->children != 0) {
        return "not held against the agent: it was waiting for a call that it "
               "made";
    }

    return NULL;
}


static void
mesh_judge_blame(const mesh_event_t *subject, const mesh_flight_t *flight,
                 const mesh_outcome_t *outcome, mesh_scene_t *scene)
{
    mesh_event_t         *event;
    mesh_breaker_change_t change;

    change = mesh_breaker_fail(&scene->breaker, outcome->breaker, flight->epoch,
                               scene->now.mono);

    if (change == MESH_BREAKER_SAME) {
        return;
    }

    event = mesh_event_add(&scene->events, MESH_EVENT_BREAKER_OPENED, subject);

    event->head.code = MESH_CIRCUIT_OPEN;
    event->head.status = outcome->status;
    event->head.flags |= MESH_EVENT_LIMITED;
    event->limit = outcome->breaker->failure_threshold;
    event->rule = mesh_str(mesh_code_info(MESH_CIRCUIT_OPEN)->rule);
    event->detail = mesh_code_info(outcome->code)->name;

    /* a failed probe is the same outage, of which a person was told */

    if (change == MESH_BREAKER_REOPENED) {
        return;
    }

    scene->breaker.observed = subject->head.flags & MESH_EVENT_OBSERVED;

    if (outcome->escalates && !scene->breaker.observed && !outcome->persistent)
    {
        mesh_event_add(&scene->events, MESH_EVENT_ESCALATED, event);
    }
}


void
mesh_judge_vouch(const mesh_event_t *subject, const mesh_flight_t *flight,
                 mesh_scene_t *scene)
{
    if (mesh_breaker_succeed(&scene->breaker, flight->epoch)
        == MESH_BREAKER_RECOVERED)
    {
        mesh_event_add(&scene->events, MESH_EVENT_BREAKER_CLOSED, subject);
    }
}


bool
mesh_judge_reflects(const mesh_flight_t *flight, const mesh_outcome_t *outcome,
                    const mesh_scene_t *scene)
{
    if (outcome->unheard || outcome->code == MESH_OK) {
        return !outcome->unheard;
    }

    return (mesh_code_info(outcome->code)->blames
            || outcome->code == MESH_YIELD_CONTRACT_FAILURE)
           && mesh_judge_excuse(flight, outcome, scene) == NULL;
}


static mesh_event_t *
mesh_judge_record(mesh_event_type_t type, const mesh_event_t *subject,
                  const mesh_outcome_t *outcome, mesh_scene_t *scene)
{
    mesh_event_t *event;

    event = mesh_event_add(&scene->events, type, subject);

    event->head.code = (uint8_t) outcome->code;
    event->head.status = outcome->status;
    event->attempts = outcome->attempts;
    event->detail = outcome->detail;

    return event;
}


static void
mesh_judge_end(const mesh_event_t *subject, const mesh_flight_t *flight,
               const mesh_outcome_t *outcome, mesh_scene_t *scene)
{
    const char   *excuse;
    mesh_msec_t   duration;
    mesh_event_t *event;

    scene->session.head.in_flight--;

    event = mesh_judge_record(outcome->code ? MESH_EVENT_FAILED
                                            : MESH_EVENT_COMPLETED,
                              subject, outcome, scene);

    duration = mesh_max(scene->now.mono - flight->started, 0);
    event->head.duration = (uint32_t) mesh_min(duration, UINT32_MAX);
    event->tokens = flight->purse.own;

    excuse = outcome->code ? mesh_judge_excuse(flight, outcome, scene) : NULL;

    if (outcome->unheard || excuse != NULL) {
        event->head.flags |= MESH_EVENT_NEUTRAL;
    }

    if (outcome->code == MESH_OK && !outcome->unheard) {
        mesh_judge_vouch(subject, flight, scene);
        return;
    }

    if (mesh_code_info(outcome->code)->blames && !outcome->unheard) {
        if (excuse == NULL) {
            mesh_judge_blame(subject, flight, outcome, scene);
            return;
        }

        event->detail = mesh_str(excuse);
    }

    mesh_breaker_release(&scene->breaker, subject->head.call);
}


/*
 * A request gives one escalation, and none if its agent's breaker has told of
 * the outage, or if it is a replay that a person has asked for.
 */

static void
mesh_judge_give_up(const mesh_event_t *subject, const mesh_outcome_t *outcome,
                   mesh_scene_t *scene, mesh_ruling_t *ruling)
{
    mesh_event_t about;

    about = *subject;
    about.head.code = (uint8_t) ruling->reason;
    about.head.status = outcome->status;
    about.attempts = outcome->attempts;
    about.rule = mesh_str(mesh_code_info(ruling->reason)->rule);
    about.detail = outcome->detail.len ? outcome->detail
                                       : mesh_code_info(outcome->code)->name;

    if (ruling->reason == MESH_RETRIES_EXHAUSTED) {
        about.head.flags |= MESH_EVENT_LIMITED;
        about.limit = outcome->plan->policy->retries.max_retries;
    }

    if (ruling->action == MESH_RULING_HALT) {
        mesh_session_halt(&scene->session, ruling->reason, scene->now.wall);
        mesh_event_add(&scene->events, MESH_EVENT_HALTED, &about);

    } else if (outcome->told || subject->letter != 0
               || (scene->breaker.open
                   && mesh_code_info(outcome->code)->blames))
    {
        ruling->told = true;
    }

    if (ruling->reason != MESH_OK && !ruling->told && outcome->escalates) {
        mesh_event_add(&scene->events, MESH_EVENT_ESCALATED, &about);
        ruling->told = true;
    }
}


/* A call that has halted its session is excused, as a person is told of it. */

static void
mesh_judge_track(const mesh_event_t *subject, const mesh_flight_t *flight,
                 const mesh_outcome_t *outcome, mesh_scene_t *scene)
{
    mesh_event_t *event;

    if (outcome->code == MESH_OK) {
        mesh_track_succeed(&scene->session, outcome->people, subject->agent);
        return;
    }

    if (!outcome->escalates || outcome->unheard
        || outcome->code == MESH_CALLER_GONE
        || (subject->head.flags & MESH_EVENT_OBSERVED)
        || mesh_judge_excuse(flight, outcome, scene) != NULL
        || !mesh_track_fail(&scene->session, outcome->people))
    {
        return;
    }

    event = mesh_event_add(&scene->events, MESH_EVENT_ESCALATED, subject);

    event->head.code = MESH_TOO_MANY_ERRORS;
    event->head.status = outcome->status;
    event->head.flags |= MESH_EVENT_LIMITED;
    event->limit = outcome->people->max_errors;
    event->rule = mesh_str(mesh_code_info(MESH_TOO_MANY_ERRORS)->rule);
    event->detail = mesh_code_info(outcome->code)->name;
}


void
mesh_judge_settle(const mesh_event_t *subject, mesh_flight_t *flight,
                  const mesh_outcome_t *outcome, mesh_scene_t *scene,
                  mesh_ruling_t *ruling)
{
    mesh_event_t *event;

    *ruling = (mesh_ruling_t){ 0 };

    scene->session.head.updated = scene->now.wall;
    scene->changed = true;

    flight->purse.own = mesh_budget_add(flight->purse.own, outcome->tokens);
    flight->purse.spent = mesh_budget_add(flight->purse.spent, outcome->tokens);

    /* only the first charge needs room, for its counter */

    if (outcome->budgeted && outcome->tokens != 0
        && (scene->room || mesh_budget_spent(&scene->session) != 0))
    {
        mesh_budget_charge(&scene->session, outcome->tokens);
    }

    if (outcome->plan != NULL) {
        mesh_retry_rule(outcome, flight, scene, ruling);
    }

    if (mesh_judge_goes_on(ruling)) {
        event = mesh_judge_record(MESH_EVENT_RETRY, subject, outcome, scene);

        event->head.duration = (uint32_t) mesh_min(ruling->delay, UINT32_MAX);
        event->rule = mesh_str(ruling->action == MESH_RULING_RETRY
                                   ? "max_retries"
                                   : "enforce_yields_retry");
        return;
    }

    mesh_judge_end(subject, flight, outcome, scene);

    if (outcome->plan != NULL && ruling->action != MESH_RULING_OVER) {
        mesh_judge_give_up(subject, outcome, scene, ruling);
    }

    if (scene->room && mesh_track_wants(outcome->people, outcome->code)) {
        mesh_judge_track(subject, flight, outcome, scene);
    }
}
