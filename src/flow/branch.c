#include <errno.h>

#include "core/fanout.h"
#include "flow/branch.h"
#include "flow/cargo.h"
#include "flow/junction.h"
#include "flow/rate.h"


/* An output, on its way to the agents whose edges hold. */

typedef struct {
    const mesh_agent_t *from; /* NULL if it goes nowhere */
    mesh_buf_t          payload;
    mesh_buf_t          filled;
    mesh_buf_t          targets; /* pointers to agents */
    size_t              ntargets;
} mesh_branch_t;


bool
mesh_branch_routes(const mesh_course_t *course, const mesh_stint_t *stint)
{
    return course->run.kind == MESH_RUN_ENTRY || stint == course->root;
}


static void
mesh_branch_note(void *data, const mesh_agent_t *to)
{
    mesh_branch_t *branch = data;

    mesh_buf_add(&branch->targets, (const void *) &to, sizeof(void *));
    branch->ntargets++;
}


static bool
mesh_branch_match(mesh_course_t *course, const mesh_stint_t *stint,
                  mesh_str_t output, mesh_branch_t *branch)
{
    const mesh_policy_t *policy = course->flow->policy;

    if (mesh_branch_routes(course, stint)) {
        branch->from = mesh_policy_agent(policy, stint->speaker);
    }

    if (branch->from != NULL) {
        mesh_fanout_fill(branch->from, output, &branch->payload,
                         &branch->filled);
        mesh_fanout_match(policy, branch->from, mesh_buf_str(&branch->payload),
                          mesh_branch_note, branch);
    }

    return !branch->payload.failed && !branch->filled.failed
           && !branch->targets.failed;
}


/* Returns whether the step is one of the run's results. */

static bool
mesh_branch_spread(mesh_course_t *course, mesh_stint_t *stint,
                   const mesh_branch_t *branch, mesh_buf_t *chosen)
{
    bool                      *dropped, late;
    size_t                     i;
    mesh_stint_t              *next;
    const mesh_agent_t *const *targets;

    if (branch->ntargets == 0) {
        return true;
    }

    dropped = mesh_arena_array(&course->arena, branch->ntargets, sizeof(bool));
    if (dropped == NULL) {
        mesh_store_fail(&course->flow->txn, ENOMEM);
        return true;
    }

    targets = (const mesh_agent_t *const *) branch->targets.data;
    late = false;

    mesh_rate_choose(course->flow, branch->from, targets, branch->ntargets,
                     dropped);

    for (i = 0; i < branch->ntargets; i++) {
        mesh_buf_add(chosen, targets[i]->name.data, targets[i]->name.len + 1);

        if (!dropped[i] && mesh_junction_awaits(course, targets[i], stint)) {
            late |= !mesh_junction_arrive(course, targets[i], stint);
            continue;
        }

        next = mesh_course_follow(course, stint, targets[i]->name);

        if (next != NULL && dropped[i]) {
            next->leg.state = MESH_LEG_SKIPPED;
            next->leg.ended = next->leg.started;
            next->leg.last = false;
        }
    }

    return late;
}


static void
mesh_branch_take(mesh_course_t *course, mesh_stint_t *stint, mesh_str_t output,
                 const mesh_branch_t *branch, mesh_buf_t *chosen)
{
    mesh_str_t payload;

    payload = mesh_buf_str(&branch->payload);

    stint->leg.state = MESH_LEG_DONE;
    stint->leg.ended = course->flow->now.wall;

    if (branch->from != NULL
        && (branch->ntargets != 0 || branch->from->part.narration.len != 0))
    {
        stint->yield =
            mesh_cargo_keep(course, payload, mesh_buf_str(&branch->filled));
    }

    stint->leg.last = mesh_branch_spread(course, stint, branch, chosen)
                      && stint != course->root;

    if (stint->leg.last) {
        stint->output = stint->yield != 0 && mesh_str_eq(payload, output)
                            ? stint->yield
                            : mesh_cargo_keep(course, output, mesh_str(""));
    }
}


void
mesh_branch_out(mesh_course_t *course, mesh_stint_t *stint, mesh_str_t output,
                mesh_buf_t *chosen)
{
    mesh_branch_t branch = { 0 };

    if (!mesh_branch_match(course, stint, output, &branch)) {
        mesh_store_fail(&course->flow->txn, ENOMEM);

    } else if (course->run.nlegs + branch.ntargets > MESH_RUN_STEPS) {
        mesh_course_fail(course, stint, MESH_GATEWAY_FULL, 503,
                         mesh_str("The agent answered, but the run has as many "
                                  "steps as a run may have."));

    } else if (!mesh_cargo_has_room(course,
                                    mesh_max(output.len, branch.payload.len),
                                    branch.ntargets))
    {
        mesh_course_fail(course, stint, MESH_GATEWAY_FULL, 503,
                         mesh_str("The agent answered, but the store has no "
                                  "room for its output; raise max_size."));

    } else {
        mesh_branch_take(course, stint, output, &branch, chosen);
    }

    mesh_buf_free(&branch.payload);
    mesh_buf_free(&branch.filled);
    mesh_buf_free(&branch.targets);
}
