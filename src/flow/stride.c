#include "flow/junction.h"
#include "flow/rollback.h"
#include "flow/roster.h"
#include "flow/stage.h"
#include "flow/stride.h"
#include "flow/suspense.h"
#include "flow/sway.h"


/* What a run's steps come to. */

typedef struct {
    size_t              moving; /* ready or sent */
    size_t              live;
    size_t              results;
    size_t              successes;
    bool                advised;
    bool                open;    /* its status may yet change */
    const mesh_stint_t *waiting; /* the first that waits for a person */
    mesh_msec_t         due;
} mesh_stride_survey_t;


static const char *const mesh_stride_statuses[MESH_RUN_STATUSES] = {
    "none",
    "completed",
    "partial",
    "failed",
};


/* A person is still to hear of a step whose agent may have acted. */

static void
mesh_stride_stop(mesh_course_t *course, mesh_stint_t *stint)
{
    mesh_code_t code;

    if (stint->leg.state == MESH_LEG_WAITING) {
        mesh_suspense_withdraw(course, stint);
    }

    code = stint->leg.state == MESH_LEG_DOUBTED ? MESH_OUTCOME_UNKNOWN
                                                : MESH_OPERATOR;

    mesh_course_fail(course, stint, code, 409,
                     mesh_str("An operator's rollback stopped the run."));
}


/* Takes in what has happened to a step since the run was last looked at. */

static void
mesh_stride_review(mesh_course_t *course, mesh_stint_t *stint)
{
    const mesh_leg_t *leg = &stint->leg;

    if (leg->state == MESH_LEG_SENT
        && mesh_dossier_is_orphan(course->flow, stint->holder))
    {
        mesh_stage_release(course, stint);
        mesh_suspense_lose(course, stint);
    }

    if (leg->state == MESH_LEG_WAITING || leg->state == MESH_LEG_DOUBTED) {
        mesh_suspense_attend(course, stint);
    }

    if (!mesh_course_is_live(stint) || leg->state == MESH_LEG_SENT) {
        return;
    }

    if (course->stopped) {
        mesh_stride_stop(course, stint);

    } else if ((leg->state == MESH_LEG_READY || leg->state == MESH_LEG_JOINING)
               && !course->flow->leaving
               && mesh_policy_agent(course->flow->policy, leg->agent) == NULL)
    {
        mesh_course_fail(course, stint, MESH_UNKNOWN_AGENT, 404,
                         mesh_str("The mesh file no longer has the agent."));

    } else if (leg->state == MESH_LEG_READY
               && mesh_sway_is_overruled(course, stint))
    {
        mesh_course_fail(course, stint, MESH_OPERATOR, 409,
                         mesh_str("An operator has dealt with the dead letter "
                                  "of the call that this would retry."));
    }
}


/* When it is next to be looked at; 0 for never.  Watches share their times. */

static mesh_msec_t
mesh_stride_due(const mesh_stint_t *stint, const mesh_flow_t *flow)
{
    mesh_msec_t now = flow->now.wall;

    switch (stint->leg.state) {

    case MESH_LEG_SENT:
        return now + MESH_DOSSIER_WATCH - now % MESH_DOSSIER_WATCH;

    case MESH_LEG_READY:
    case MESH_LEG_JOINING:
        return stint->due > now ? stint->due : 0;

    case MESH_LEG_WAITING:
        return stint->leg.halted ? mesh_suspense_due(flow, stint) : 0;

    default:
        return 0;
    }
}


static mesh_stride_survey_t
mesh_stride_survey(const mesh_course_t *course)
{
    mesh_msec_t          due;
    mesh_leg_state_t     state;
    const mesh_stint_t  *stint;
    mesh_stride_survey_t survey = { .advised = course->root->advised };

    mesh_course_each (stint, course) {
        state = stint->leg.state;

        survey.moving += state == MESH_LEG_READY || state == MESH_LEG_SENT;
        survey.live += mesh_course_is_live(stint);
        survey.advised |= stint->advised;

        if (survey.waiting == NULL
            && (state == MESH_LEG_WAITING || state == MESH_LEG_DOUBTED))
        {
            survey.waiting = stint;
        }

        survey.open |= !stint->aside
                       && (mesh_course_is_live(stint)
                           || (stint->advised && stint->retryable));

        if (!stint->aside && (stint->leg.last || mesh_course_is_live(stint))) {
            survey.results++;
            survey.successes += state == MESH_LEG_DONE;
        }

        due = mesh_stride_due(stint, course->flow);

        if (due != 0 && (survey.due == 0 || due < survey.due)) {
            survey.due = due;
        }
    }

    return survey;
}


static mesh_run_status_t
mesh_stride_status(const mesh_policy_t        *policy,
                   const mesh_stride_survey_t *survey)
{
    if (survey->results == 0) {
        return MESH_RUN_NONE;
    }

    if (survey->successes == 0) {
        return MESH_RUN_FAILED;
    }

    return 100.0 * (double) survey->successes
                   >= policy->routing.completion_threshold
                          * (double) survey->results
               ? MESH_RUN_COMPLETED
               : MESH_RUN_PARTIAL;
}


static bool
mesh_stride_may_undo(const mesh_course_t *course)
{
    return course->run.kind == MESH_RUN_ENTRY && course->run.turn != 0
           && !course->spared && !course->stopped;
}


/* Whether it has failed for good, and only the model holds up its undoing. */

static bool
mesh_stride_is_held_up(mesh_course_t *course)
{
    const mesh_run_t    *run = &course->run;
    mesh_stride_survey_t survey;

    if (!course->flow->policy->routing.compensates
        || !mesh_stride_may_undo(course)) {
        return false;
    }

    survey = mesh_stride_survey(course);

    return !survey.open && (survey.advised || survey.live != 0)
           && mesh_stride_status(course->flow->policy, &survey)
                  == MESH_RUN_FAILED
           && mesh_rollback_tally(&course->flow->txn, run->about.session,
                                  run->origin.generation, run->turn)
                      .standing
                  != 0;
}


/* Drops what the model has added or may add, unless an agent has had it. */

static void
mesh_stride_dismiss(mesh_course_t *course)
{
    mesh_stint_t *stint;

    mesh_course_each (stint, course) {
        stint->advised = false;

        if (stint->leg.state == MESH_LEG_WAITING) {
            mesh_suspense_withdraw(course, stint);

        } else if (stint->leg.state != MESH_LEG_READY
                   && stint->leg.state != MESH_LEG_JOINING)
        {
            continue;
        }

        stint->leg.state = MESH_LEG_SKIPPED;
        stint->leg.ended = course->flow->now.wall;
    }
}


/* Whether a run that has no live step left is having its deeds undone. */

static bool
mesh_stride_compensates(mesh_course_t *course)
{
    mesh_event_t      about;
    const mesh_run_t *run = &course->run;

    if (run->state == MESH_RUN_COMPENSATING) {
        return mesh_rollback_tally(&course->flow->txn, run->about.session,
                                   run->origin.generation, run->turn)
                   .pending
               != 0;
    }

    if (run->status != MESH_RUN_FAILED || !mesh_stride_may_undo(course)) {
        return false;
    }

    about = mesh_course_subject(course, course->root);

    return mesh_rollback_begin(course->flow, &about, run->origin.generation,
                               run->turn);
}


static mesh_run_state_t
mesh_stride_state(mesh_course_t *course, const mesh_stride_survey_t *survey)
{
    if (survey->moving == 0 && survey->waiting != NULL) {
        return MESH_RUN_PAUSED;
    }

    if (survey->live != 0 || survey->advised) {
        return MESH_RUN_RUNNING;
    }

    return mesh_stride_compensates(course) ? MESH_RUN_COMPENSATING
                                           : MESH_RUN_ENDED;
}


/* Records that the run is no longer as it "was". */

static void
mesh_stride_tell(mesh_course_t *course, mesh_run_state_t was,
                 const mesh_stint_t *waiting)
{
    mesh_run_t  *run;
    mesh_flow_t *flow;
    mesh_event_t event;

    run = &course->run;
    flow = course->flow;
    event = mesh_course_subject(course, course->root);

    if (was == MESH_RUN_PAUSED) {
        mesh_flow_record(flow, MESH_EVENT_RUN_RESUMED, &event);
    }

    if (run->state == MESH_RUN_PAUSED && waiting != NULL) {
        event = mesh_course_subject(course, waiting);
        event.item = waiting->leg.item;

        mesh_flow_record(flow, MESH_EVENT_RUN_PAUSED, &event);

    } else if (run->state == MESH_RUN_ENDED) {
        run->ended = flow->now.wall;

        event.detail = mesh_str(mesh_stride_statuses[run->status]);
        event.head.duration = (uint32_t) mesh_min(
            mesh_max(run->ended - run->about.head.time, 0), UINT32_MAX);

        mesh_flow_record(flow, MESH_EVENT_RUN_ENDED, &event);
    }
}


static void
mesh_stride_conclude(mesh_course_t *course)
{
    mesh_run_t          *run, was;
    mesh_stride_survey_t survey;

    run = &course->run;
    was = *run;
    survey = mesh_stride_survey(course);

    course->due = survey.due;

    run->status = mesh_stride_status(course->flow->policy, &survey);
    run->state = mesh_stride_state(course, &survey);
    run->advised = survey.advised;
    run->settled = survey.live == 0 && run->state != MESH_RUN_COMPENSATING;

    if (run->state != was.state) {
        mesh_stride_tell(course, was.state, survey.waiting);
    }

    if (run->state != was.state || run->settled != was.settled
        || (was.advised && !run->advised))
    {
        course->flow->advanced = true;
    }
}


void
mesh_stride_take(mesh_course_t *course)
{
    mesh_stint_t *stint;

    course->lined = false;

    if (course->run.state != MESH_RUN_ENDED) {
        mesh_course_each (stint, course) {
            mesh_stride_review(course, stint);
        }

        mesh_junction_review(course);

        if (mesh_stride_is_held_up(course)) {
            mesh_stride_dismiss(course);
        }

        mesh_stage_hand_out(course);
        mesh_stride_conclude(course);
    }

    mesh_roster_save(course);
}
