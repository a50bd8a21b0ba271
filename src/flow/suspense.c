#include "core/control.h"
#include "flow/branch.h"
#include "flow/cabinet.h"
#include "flow/cargo.h"
#include "flow/deed.h"
#include "flow/escalation.h"
#include "flow/inbox.h"
#include "flow/inquest.h"
#include "flow/stage.h"
#include "flow/suspense.h"
#include "flow/sway.h"
#include "store/rows.h"


#define MESH_SUSPENSE_WHY_MAX 512

/* After so many losses even an idempotent step goes to a person. */
#define MESH_SUSPENSE_LOSSES 8

/* Between looks at a halt in a cluster: while it is fresh, and then. */
#define MESH_SUSPENSE_FRESH MESH_MINUTE
#define MESH_SUSPENSE_BRISK MESH_SECOND
#define MESH_SUSPENSE_SLOW  (10 * MESH_SECOND)


static void
mesh_suspense_begin(mesh_course_t *course, mesh_stint_t *stint,
                    mesh_leg_state_t state, uint32_t item)
{
    stint->leg.state = state;
    stint->leg.item = item;

    course->waited = true;
    course->flow->advanced = true;
}


/* Follows a second review.  False if the item is gone. */

static bool
mesh_suspense_read(mesh_txn_t *txn, uint32_t id, mesh_dossier_t *dossier)
{
    return mesh_cabinet_get(txn, id, 0, dossier)
           && (dossier->item.next == 0
               || mesh_cabinet_get(txn, dossier->item.next, 0, dossier));
}


static bool
mesh_suspense_is_pending(const mesh_dossier_t *dossier)
{
    return dossier->filed.pending || dossier->filed.resuming;
}


void
mesh_suspense_wait(mesh_course_t *course, mesh_stint_t *stint, uint32_t item)
{
    mesh_dossier_t dossier = { 0 };

    /* sent with a decision and back again, it must not go round at once */

    if (item == stint->review
        && !(mesh_suspense_read(&course->flow->txn, item, &dossier)
             && mesh_suspense_is_pending(&dossier)))
    {
        mesh_stage_delay(course, stint);

    } else {
        stint->review = item;
        stint->leg.detail = mesh_str("The step waits for a person, and goes on "
                                     "by itself after the decision.");

        mesh_suspense_begin(course, stint, MESH_LEG_WAITING, item);
    }

    mesh_buf_free(&dossier.memory);
}


static bool
mesh_suspense_is_halted(mesh_course_t *course)
{
    mesh_row_t row;

    return mesh_rows_get(&course->flow->txn, course->run.about.session,
                         course->flow->ring, &row)
           && mesh_control_is_pause(row.session.head.cause);
}


/* Whether its own item would refuse it, halt or no halt. */

static bool
mesh_suspense_is_rejected(mesh_course_t *course, const mesh_stint_t *stint)
{
    bool           rejected;
    mesh_dossier_t dossier = { 0 };

    rejected =
        stint->review != 0
        && mesh_suspense_read(&course->flow->txn, stint->review, &dossier)
        && !mesh_suspense_is_pending(&dossier)
        && (dossier.item.kind == MESH_ITEM_QUESTION
                ? dossier.item.state == MESH_ITEM_REJECTED
                : dossier.item.state != MESH_ITEM_APPROVED);

    mesh_buf_free(&dossier.memory);

    return rejected;
}


bool
mesh_suspense_halt(mesh_course_t *course, mesh_stint_t *stint,
                   const mesh_stage_result_t *result)
{
    if (result->code != MESH_SESSION_HALTED || result->reached
        || !mesh_control_is_pause(result->cause)
        || mesh_suspense_is_rejected(course, stint))
    {
        return false;
    }

    /* the model's own steps must not hold a run up behind its own halt */

    if (result->cause == MESH_MODEL_ADVICE
        && (stint->aside || stint->leg.via != MESH_VIA_EDGE))
    {
        return false;
    }

    /* it has been resumed since, or the store has yet to hear of the halt */

    if (!mesh_suspense_is_halted(course)) {
        mesh_stage_delay(course, stint);
        return true;
    }

    stint->leg.halted = true;
    stint->leg.detail = mesh_str("The session is halted; the step is sent once "
                                 "it is resumed.");
    stint->due = course->flow->now.wall + course->flow->max_age;

    mesh_suspense_begin(course, stint, MESH_LEG_WAITING, stint->leg.item);

    return true;
}


void
mesh_suspense_release(mesh_stint_t *stint)
{
    if (stint->leg.state == MESH_LEG_WAITING && stint->leg.halted) {
        stint->leg.state = MESH_LEG_READY;
        stint->leg.halted = false;
        stint->due = 0;
    }
}


/* Looks fall on the same times, and so share their commits. */

mesh_msec_t
mesh_suspense_due(const mesh_flow_t *flow, const mesh_stint_t *stint)
{
    mesh_msec_t now, pace;

    if (flow->gateway.len == 0) {
        return stint->due;
    }

    now = flow->now.wall;
    pace = now - (stint->due - flow->max_age) < MESH_SUSPENSE_FRESH
               ? MESH_SUSPENSE_BRISK
               : MESH_SUSPENSE_SLOW;

    return mesh_min(stint->due, now + pace - now % pace);
}


/* No event tells of a resume at another gateway. */

static void
mesh_suspense_inquire(mesh_course_t *course)
{
    mesh_inquest_t *inquest;

    if (course->flow->gateway.len == 0 || course->flow->leaving
        || course->inquired) {
        return;
    }

    course->inquired = true;

    inquest = mesh_inquest_hand_out(course->flow, MESH_INQUEST_HALT,
                                    course->run.about.session);
    if (inquest != NULL) {
        inquest->run = course->run.id;
    }
}


/* A live run keeps its session, so the wait needs an end of its own. */

static void
mesh_suspense_attend_halt(mesh_course_t *course, mesh_stint_t *stint)
{
    if (!mesh_suspense_is_halted(course)) {
        mesh_suspense_release(stint);

    } else if (stint->due > course->flow->now.wall) {
        mesh_suspense_inquire(course);

    } else {
        course->spared = true;

        mesh_course_fail(course, stint, MESH_SESSION_HALTED, 403,
                         mesh_str("The session was not resumed within the "
                                  "store's max_age."));
    }
}


static void
mesh_suspense_give_up(mesh_course_t *course, mesh_stint_t *stint)
{
    mesh_course_fail(course, stint, MESH_OUTCOME_UNKNOWN, 409,
                     mesh_str("The step was broken off, and its agent may have "
                              "acted; it was not sent again."));
}


static void
mesh_suspense_doubt(mesh_course_t *course, mesh_stint_t *stint, bool shared)
{
    char         memory[MESH_SUSPENSE_WHY_MAX];
    uint32_t     id;
    mesh_buf_t   why;
    mesh_cargo_t input = { 0 };

    mesh_item_t item = {
        .about = mesh_course_subject(course, stint),
        .origin = mesh_course_origin(course, stint),
    };

    why = mesh_buf_fixed(memory, sizeof(memory));

    mesh_buf_printf(&why,
                    "Step %u of run %u was broken off, and \"%.*s\"%s may have "
                    "acted on it. Approve to send it again; resolve to take it "
                    "as done, with your data as its output; reject to fail it.",
                    (unsigned) stint->leg.number, (unsigned) course->run.id,
                    MESH_FMT(stint->leg.agent),
                    shared ? ", or an agent that stands in for it," : "");

    mesh_cargo_get(&course->flow->txn, course->run.id, stint->input, &input);

    item.why = mesh_buf_str(&why);
    item.handoff = input.payload;
    item.about.head.code = MESH_STEP_IN_DOUBT;
    item.about.head.time = course->flow->now.wall;

    id = mesh_escalation_open(course->flow, &item);

    if (id == 0) {
        mesh_suspense_give_up(course, stint);

    } else {
        stint->leg.code = MESH_STEP_IN_DOUBT;
        stint->leg.status = 409;
        stint->leg.detail = mesh_str("The step was broken off, and waits for a "
                                     "person to say what became of it.");

        mesh_suspense_begin(course, stint, MESH_LEG_DOUBTED, id);
    }

    mesh_buf_free(&input.memory);
}


/* Whether it may get a call twice.  A person's item is found again. */

static bool
mesh_suspense_is_safe(const mesh_agent_t *agent)
{
    return agent->recovery.idempotent || agent->seat != NULL;
}


static bool
mesh_suspense_has_safe_fallbacks(const mesh_agent_t *agent)
{
    size_t                 i;
    const mesh_fallback_t *fallback;

    for (i = 0; i < agent->recovery.nfallbacks; i++) {
        fallback = &agent->recovery.fallbacks[i];

        if (fallback->kind == MESH_FALLBACK_AGENT
            && !mesh_suspense_is_safe(fallback->agent))
        {
            return false;
        }
    }

    return agent->care.backup == NULL
           || mesh_suspense_is_safe(agent->care.backup);
}


/* Nothing on disk says which of them, if any, the step had gone on to. */

static bool
mesh_suspense_has_safe_stand_ins(const mesh_policy_t *policy,
                                 const mesh_stint_t  *stint,
                                 const mesh_agent_t  *agent)
{
    size_t              i;
    const mesh_route_t *route;
    const mesh_agent_t *from, *instead;

    from = stint->hop ? mesh_policy_agent(policy, stint->leg.caller) : NULL;
    route = mesh_policy_route(policy, from, agent);

    for (i = 0; route != NULL && i < route->nways; i++) {
        instead = route->ways[i].edge->on_exhausted;

        if (instead != NULL
            && !(mesh_suspense_is_safe(instead)
                 && mesh_suspense_has_safe_fallbacks(instead)))
        {
            return false;
        }
    }

    return mesh_suspense_has_safe_fallbacks(agent);
}


void
mesh_suspense_lose(mesh_course_t *course, mesh_stint_t *stint)
{
    bool                 shared;
    const mesh_agent_t  *agent;
    const mesh_policy_t *policy = course->flow->policy;

    agent = mesh_policy_agent(policy, stint->leg.agent);
    shared = agent != NULL
             && !mesh_suspense_has_safe_stand_ins(policy, stint, agent);

    if (agent != NULL && mesh_suspense_is_safe(agent) && !shared
        && ++stint->losses < MESH_SUSPENSE_LOSSES)
    {
        stint->leg.state = MESH_LEG_READY;

    } else {
        mesh_suspense_doubt(course, stint, shared);
    }
}


/* Whether the call is that of a step which has ended. */

static bool
mesh_suspense_is_ended(const mesh_course_t *course, uint64_t call)
{
    const mesh_stint_t *stint;

    mesh_course_each (stint, course) {
        if (stint->leg.call == call && !mesh_course_is_live(stint)) {
            return true;
        }
    }

    return false;
}


/* Its worker may have lived just long enough to keep the step's deed. */

static bool
mesh_suspense_has_deed(mesh_course_t *course, const mesh_stint_t *stint)
{
    mesh_book_t book;
    mesh_deed_t deed;

    book = mesh_deed_book(course->run.about.session,
                          course->run.origin.generation);

    for (deed.number = UINT64_MAX;
         mesh_deed_find(&course->flow->txn, book, deed.number, &deed)
         && deed.about.head.time >= stint->leg.started;
         /* void */)
    {
        if (deed.about.run == course->run.id
            && mesh_str_eq(deed.about.caller, stint->leg.agent)
            && !mesh_suspense_is_ended(course, deed.about.head.parent))
        {
            return true;
        }
    }

    return false;
}


/* What a person says was done is to be undone like any other success. */

static void
mesh_suspense_keep_deed(mesh_course_t *course, const mesh_stint_t *stint,
                        mesh_str_t output)
{
    mesh_cargo_t        input = { 0 };
    const mesh_agent_t *agent;

    mesh_deed_draft_t draft = {
        .about = mesh_course_subject(course, stint),
        .generation = course->run.origin.generation,
        .turn = course->run.turn,
        .whole = true,
        .output = output,
    };

    agent = mesh_policy_agent(course->flow->policy, stint->leg.agent);

    if (agent == NULL || agent->part.compensate == NULL
        || mesh_suspense_has_deed(course, stint))
    {
        return;
    }

    mesh_cargo_get(&course->flow->txn, course->run.id, stint->input, &input);

    draft.input = input.payload;
    mesh_deed_keep(course->flow, &draft);

    mesh_buf_free(&input.memory);
}


static void
mesh_suspense_assume(mesh_course_t *course, mesh_stint_t *stint,
                     mesh_str_t output)
{
    mesh_buf_t chosen = { 0 };

    stint->leg.status = 200;
    stint->leg.code = MESH_OK;
    stint->leg.detail = mesh_str("");
    stint->speaker = stint->leg.agent;

    output = output.len ? output : mesh_str("{}");

    mesh_stage_enter(course, 0);
    mesh_sway_supersede(course, stint);
    mesh_suspense_keep_deed(course, stint, output);
    mesh_branch_out(course, stint, output, &chosen);

    mesh_buf_free(&chosen);
}


static void
mesh_suspense_resolve(mesh_course_t *course, mesh_stint_t *stint,
                      mesh_dossier_t *dossier)
{
    if (dossier->item.state == MESH_ITEM_APPROVED) {
        stint->leg.state = MESH_LEG_READY;
        stint->losses = 0;

    } else if (dossier->item.state == MESH_ITEM_RESOLVED
               && mesh_cabinet_get(&course->flow->txn, dossier->item.id,
                                   MESH_ITEM_ANSWER, dossier))
    {
        mesh_suspense_assume(course, stint, dossier->item.answer.data);

    } else {
        mesh_suspense_give_up(course, stint);
    }
}


void
mesh_suspense_attend(mesh_course_t *course, mesh_stint_t *stint)
{
    bool           found;
    mesh_dossier_t dossier = { 0 };

    if (stint->leg.halted) {
        mesh_suspense_attend_halt(course, stint);
        return;
    }

    found = mesh_suspense_read(&course->flow->txn, stint->leg.item, &dossier);

    if (found && mesh_suspense_is_pending(&dossier)) {
        /* it waits on */

    } else if (stint->leg.state == MESH_LEG_WAITING) {
        stint->leg.state = MESH_LEG_READY;

    } else if (found) {
        mesh_suspense_resolve(course, stint, &dossier);

    } else {
        mesh_suspense_give_up(course, stint);
    }

    mesh_buf_free(&dossier.memory);
}


void
mesh_suspense_withdraw(mesh_course_t *course, const mesh_stint_t *stint)
{
    mesh_dossier_t dossier = { 0 };

    mesh_item_answer_t answer = {
        .decision = MESH_STR("reject"),
        .message = MESH_STR("Its run was stopped."),
    };

    if (mesh_suspense_read(&course->flow->txn, stint->leg.item, &dossier)) {
        (void) mesh_inbox_decide(course->flow, dossier.item.id,
                                 MESH_ITEM_REJECTED, &answer);
    }

    mesh_buf_free(&dossier.memory);
}
