#include "core/retry.h"


#define MESH_RETRY_TOO_MANY 429


/* A counter holds the low half of the time, which is never taken for zero. */

static uint32_t
mesh_retry_stamp(const mesh_scene_t *scene)
{
    return mesh_max((uint32_t) scene->now.wall, 1);
}


uint32_t
mesh_retry_wait(const mesh_scene_t *scene, const mesh_agent_t *agent,
                uint32_t turn)
{
    uint32_t    failed;
    mesh_msec_t age, left;

    failed =
        mesh_session_count(&scene->session, mesh_retry_failed_key(agent), turn);
    if (failed == 0) {
        return 0;
    }

    /* another worker's clock may be a little ahead */

    age = (int32_t) (mesh_retry_stamp(scene) - failed);
    left = age < -MESH_SECOND ? 0 : agent->breaker->cooldown - mesh_max(age, 0);

    return left > 0 ? (uint32_t) ((left + MESH_SECOND - 1) / MESH_SECOND) : 0;
}


/* Full jitter.  A call's id is random, so it serves as the seed. */

static mesh_msec_t
mesh_retry_delay(const mesh_outcome_t *outcome, uint32_t retries)
{
    uint64_t              chance;
    mesh_msec_t           ceiling;
    const mesh_retries_t *conf;

    conf = &outcome->plan->policy->retries;
    chance =
        mesh_str_hash(mesh_bytes_of(outcome->plan->subject.head.call), retries);

    for (ceiling = conf->backoff_base;
         retries && ceiling && ceiling < conf->backoff_max; retries--)
    {
        ceiling *= 2;
    }

    /* those that were told the same time must not all come back at once */

    if (outcome->asked > 0) {
        ceiling = conf->backoff_base;
    }

    ceiling = mesh_min(ceiling, conf->backoff_max);

    return mesh_max(outcome->asked, 0)
           + (mesh_msec_t) (chance % (uint64_t) (ceiling + 1));
}


static bool
mesh_retry_is_safe(const mesh_outcome_t *outcome)
{
    return !outcome->reached || outcome->status == MESH_RETRY_TOO_MANY
           || outcome->plan->to->recovery.idempotent;
}


static bool
mesh_retry_is_worthwhile(const mesh_outcome_t *outcome,
                         const mesh_scene_t   *scene)
{
    return outcome->asked <= outcome->plan->policy->retries.backoff_max
           && !(scene->breaker.open && mesh_code_info(outcome->code)->blames);
}


static void
mesh_retry_transient(const mesh_outcome_t *outcome, uint32_t turn,
                     mesh_flight_t *flight, mesh_scene_t *scene,
                     mesh_ruling_t *ruling)
{
    uint32_t            budget;
    mesh_session_t     *session;
    const mesh_agent_t *agent;

    session = &scene->session;
    agent = outcome->plan->to;
    budget = outcome->plan->policy->retries.max_retries;

    ruling->action = MESH_RULING_GIVE_UP;

    if (budget == 0 || !scene->room
        || session->head.ncounters + 2 > MESH_SESSION_COUNTERS)
    {
        return;
    }

    if (mesh_session_count(session, mesh_retry_spent_key(agent), turn)
        >= budget) {
        mesh_session_set(session, mesh_retry_failed_key(agent), turn,
                         mesh_retry_stamp(scene));

        ruling->reason =
            mesh_retry_is_safe(outcome) ? MESH_RETRIES_EXHAUSTED : MESH_OK;
        return;
    }

    if (outcome->again && mesh_retry_is_safe(outcome)
        && mesh_retry_is_worthwhile(outcome, scene))
    {
        mesh_session_spend(session, mesh_retry_spent_key(agent), turn);

        ruling->action = MESH_RULING_RETRY;
        ruling->delay = mesh_retry_delay(outcome, flight->retries++);
    }
}


static void
mesh_retry_contract(const mesh_outcome_t *outcome, mesh_flight_t *flight,
                    mesh_ruling_t *ruling)
{
    if (outcome->again
        && flight->reasks
               < mesh_min(outcome->plan->to->recovery.reasks, UINT16_MAX))
    {
        flight->reasks++;
        ruling->action = MESH_RULING_REASK;
        return;
    }

    ruling->action = MESH_RULING_GIVE_UP;
    ruling->reason = MESH_YIELD_CONTRACT_FAILURE;
}


void
mesh_retry_rule(const mesh_outcome_t *outcome, mesh_flight_t *flight,
                mesh_scene_t *scene, mesh_ruling_t *ruling)
{
    uint32_t turn;
    uint64_t failed;

    turn = outcome->plan->policy->limits.per_turn
               ? mesh_session_charged_turn(&scene->session, outcome->turn)
               : 0;

    if (outcome->code == MESH_OK) {
        failed = mesh_retry_failed_key(outcome->plan->to);

        if (!outcome->unheard
            && mesh_session_count(&scene->session, failed, turn) != 0) {
            mesh_session_set(&scene->session, failed, turn, 0);
        }

        return;
    }

    flight->acted |= outcome->reached && outcome->code != MESH_CALL_REJECTED;
    ruling->unknown = flight->acted && !outcome->plan->to->recovery.idempotent;

    if (outcome->forsaken || flight->excused
        || (scene->session.head.cause != MESH_OK
            && (!outcome->plan->undoes || outcome->persistent)))
    {
        return;
    }

    if (outcome->code == MESH_YIELD_CONTRACT_FAILURE) {
        mesh_retry_contract(outcome, flight, ruling);

    } else if (outcome->unheard) {
        /* a cache would only say it again */
        ruling->action =
            flight->retries ? MESH_RULING_GIVE_UP : MESH_RULING_OVER;

    } else if (outcome->persistent) {
        ruling->action = MESH_RULING_HALT;
        ruling->reason = MESH_PERSISTENT_ERROR;

    } else if (outcome->code == MESH_AGENT_TIMEOUT && flight->children != 0) {
        /* the call that it waits for will be retried, or told of, by itself */
        ruling->action = MESH_RULING_GIVE_UP;
        ruling->told = true;

    } else if (mesh_code_info(outcome->code)->blames
               || (outcome->code == MESH_CALL_REJECTED
                   && outcome->status == MESH_RETRY_TOO_MANY))
    {
        mesh_retry_transient(outcome, turn, flight, scene, ruling);
    }
}
