#include "core/fanout.h"
#include "flow/branch.h"
#include "flow/cargo.h"
#include "flow/heed.h"
#include "flow/sway.h"
#include "store/rows.h"


typedef struct {
    const mesh_agent_t *agent;
    bool                found;
} mesh_sway_search_t;


/* A persistent failure has halted the session, and a retry would be refused. */

static bool
mesh_sway_may_retry(mesh_course_t *course, const mesh_stint_t *stint,
                    const mesh_stage_result_t *result)
{
    mesh_row_t row;

    return result->end == MESH_STAGE_FAILED && !result->unknown
           && !result->accepted && stint->leg.item == 0
           && result->code != MESH_PERSISTENT_ERROR && result->cause == MESH_OK
           && mesh_heed_may_reflect(course->flow, course->run.about.session,
                                    course->run.origin.generation)
           && !(mesh_rows_get(&course->flow->txn, course->run.about.session,
                              course->flow->ring, &row)
                && row.session.head.cause != MESH_OK);
}


void
mesh_sway_ask(mesh_course_t *course, mesh_stint_t *stint,
              const mesh_stage_result_t *result, mesh_str_t chosen)
{
    mesh_flow_t        *flow;
    mesh_case_t         matter;
    mesh_cargo_t        input = { 0 };
    const mesh_agent_t *agent;

    flow = course->flow;

    if (flow->policy->routing.model.name.len == 0 || course->stopped
        || !result->reached)
    {
        return;
    }

    agent = mesh_policy_agent(
        flow->policy, stint->speaker.len ? stint->speaker : stint->leg.agent);

    if (agent == NULL
        || (stint == course->root ? agent->part.narration.len == 0
                                  : agent->seat != NULL))
    {
        return;
    }

    mesh_cargo_get(&flow->txn, course->run.id, stint->input, &input);

    stint->retryable = mesh_sway_may_retry(course, stint, result);

    matter = (mesh_case_t){
        .about = mesh_course_subject(course, stint),
        .generation = course->run.origin.generation,
        .leg = stint->leg.number,
        .failed = stint->leg.state == MESH_LEG_FAILED,
        .retryable = stint->retryable,
        .routes = stint->leg.state == MESH_LEG_DONE
                  && mesh_branch_routes(course, stint),
        .input = input.payload,
        .output = result->output,
        .chosen = chosen,
    };

    matter.about.agent = agent->name;
    matter.about.letter = stint->leg.letter;
    matter.about.head.code = stint->leg.code;
    matter.about.head.status = stint->leg.status;
    matter.about.head.flags |= result->observed ? MESH_EVENT_OBSERVED : 0;

    if (stint == course->root) {
        matter.about.caller = mesh_str("");
        matter.about.head.call = stint->leg.call;
        matter.about.head.parent = 0;
        matter.about.head.depth = stint->leg.depth;
    }

    stint->advised = mesh_advice_ask(flow, &matter);

    mesh_buf_free(&input.memory);
}


static void
mesh_sway_retry(mesh_course_t *course, mesh_stint_t *failed, mesh_str_t input)
{
    mesh_stint_t *stint;

    if (!mesh_cargo_has_room(course, input.len, 1)) {
        return;
    }

    stint = mesh_course_add(course);
    if (stint == NULL) {
        return;
    }

    stint->leg.parent = failed->leg.number;
    stint->leg.via = MESH_VIA_REFLECTION;
    stint->leg.last = course->run.kind == MESH_RUN_DISPATCH;
    stint->leg.caller = failed->leg.caller;
    stint->leg.agent = failed->leg.agent;
    stint->leg.depth = failed->leg.depth;

    stint->parent_call = failed->parent_call;
    stint->hop = failed->hop;
    stint->narrated = failed->narrated;
    stint->aside = failed->aside;
    stint->input = input.len ? mesh_cargo_keep(course, input, mesh_str(""))
                             : failed->input;

    failed->leg.last = false;
}


/* The step of which it is a retry; or NULL. */

static const mesh_stint_t *
mesh_sway_retried(const mesh_course_t *course, const mesh_stint_t *stint)
{
    return stint->leg.via == MESH_VIA_REFLECTION
               ? mesh_course_find(course, stint->leg.parent)
               : NULL;
}


/* The dead letter that stands for a retry's call until it has ended; or 0. */

static uint32_t
mesh_sway_letter(const mesh_course_t *course, const mesh_stint_t *stint)
{
    do {
        stint = mesh_sway_retried(course, stint);
    } while (stint != NULL && stint->leg.letter == 0);

    return stint != NULL ? stint->leg.letter : 0;
}


uint32_t
mesh_sway_original(const mesh_course_t *course, const mesh_stint_t *stint)
{
    const mesh_stint_t *failed;

    while ((failed = mesh_sway_retried(course, stint)) != NULL
           && failed->input == stint->input
           && failed->leg.code != MESH_CALL_REJECTED)
    {
        stint = failed;
    }

    return stint->leg.number;
}


bool
mesh_sway_is_overruled(const mesh_course_t *course, const mesh_stint_t *stint)
{
    return mesh_heed_was_triaged(course->flow, mesh_sway_letter(course, stint));
}


void
mesh_sway_supersede(const mesh_course_t *course, const mesh_stint_t *stint)
{
    mesh_heed_discard(course->flow, mesh_sway_letter(course, stint));
}


static void
mesh_sway_compare(void *data, const mesh_agent_t *to)
{
    mesh_sway_search_t *search = data;

    search->found |= to == search->agent;
}


/* An edge that led to a join has left no step of its own. */

static bool
mesh_sway_is_chosen(const mesh_course_t *course, const mesh_stint_t *stint,
                    const mesh_agent_t *from, const mesh_agent_t *to,
                    mesh_str_t payload)
{
    const mesh_stint_t *next;
    mesh_sway_search_t  search = { to, false };

    for (next = stint->next; next != NULL; next = next->next) {
        if (next->leg.parent == stint->leg.number
            && mesh_str_eq(next->leg.agent, to->name))
        {
            return true;
        }
    }

    mesh_fanout_match(course->flow->policy, from, payload, mesh_sway_compare,
                      &search);

    return search.found;
}


static void
mesh_sway_narrate(mesh_course_t *course, const mesh_stint_t *stint,
                  const mesh_counsel_t *counsel)
{
    size_t               i;
    mesh_cargo_t         cargo = { 0 };
    mesh_stint_t        *next;
    const mesh_agent_t  *from, *to;
    const mesh_policy_t *policy = course->flow->policy;

    from = mesh_policy_agent(policy, stint->speaker);

    mesh_cargo_get(&course->flow->txn, course->run.id, stint->yield, &cargo);

    for (i = 0; from != NULL && i < counsel->ntargets; i++) {
        to = counsel->targets[i];

        if (mesh_sway_is_chosen(course, stint, from, to, cargo.payload)
            || !mesh_cargo_has_room(course, 0, 1))
        {
            continue;
        }

        next = mesh_course_follow(course, stint, to->name);
        if (next == NULL) {
            break;
        }

        next->leg.via = MESH_VIA_NARRATION;
        next->aside = true;

        /* a "*" edge that holds carries it, and so its limit binds it */
        next->narrated = !mesh_fanout_holds(policy, from, to, cargo.payload);
    }

    mesh_buf_free(&cargo.memory);
}


void
mesh_sway_apply(mesh_course_t *course, uint32_t leg,
                const mesh_counsel_t *counsel)
{
    mesh_stint_t *stint;

    stint = mesh_course_find(course, leg);

    if (stint == NULL || !stint->advised) {
        return;
    }

    stint->advised = false;

    if (counsel == NULL) {
        return;
    }

    if (counsel->retries && stint->retryable) {
        mesh_sway_retry(course, stint, counsel->input);
    }

    if (counsel->ntargets != 0 && stint->leg.state == MESH_LEG_DONE
        && mesh_branch_routes(course, stint))
    {
        mesh_sway_narrate(course, stint, counsel);
    }
}
