#include <errno.h>

#include "core/fanout.h"
#include "flow/branch.h"
#include "flow/cargo.h"
#include "flow/roster.h"
#include "flow/stage.h"
#include "flow/stride.h"
#include "flow/suspense.h"
#include "flow/sway.h"


#define MESH_RUN_SCAN 8192 /* runs that one walk examines */


bool
mesh_run_has_key(const mesh_run_draft_t *draft)
{
    static const mesh_likeness_t none;

    return memcmp(&draft->key, &none, sizeof(none)) != 0;
}


/* An entry that is sent again may be given another session. */

bool
mesh_run_digest(const mesh_run_draft_t *draft, mesh_likeness_t *request)
{
    const mesh_run_t *run = &draft->run;

    if (run->kind == MESH_RUN_DISPATCH) {
        mesh_likeness_add(request, run->about.session);
        mesh_likeness_add(request, mesh_bytes_of(run->origin.generation));

    } else if (!mesh_run_has_key(draft)) {
        return true;
    }

    mesh_likeness_add(request, run->entry);
    mesh_likeness_add(request, run->about.caller);

    return mesh_likeness_add_body(request, draft->body, false);
}


/*
 * As in the inbox, a key of its own tells a new dispatch from one that has
 * waited for a person and is over.
 */

mesh_code_t
mesh_run_recall(mesh_txn_t *txn, const mesh_run_draft_t *draft,
                const mesh_likeness_t *request, uint32_t *id)
{
    bool          keyed;
    uint32_t      found;
    mesh_code_t   code;
    mesh_course_t earlier = { 0 };

    code = MESH_OK;
    keyed = mesh_run_has_key(draft);
    found = keyed ? mesh_roster_find(txn, MESH_ROSTER_KEY, &draft->key) : 0;

    if (found != 0 && mesh_roster_read(txn, found, false, &earlier)) {
        if (memcmp(&earlier.request, request, sizeof(*request)) == 0) {
            *id = found;

        } else {
            code = MESH_KEY_REUSED;
        }

    } else if (draft->run.kind == MESH_RUN_DISPATCH) {
        found = mesh_roster_find(txn, MESH_ROSTER_WAITED, request);

        if (found != 0 && mesh_roster_read(txn, found, false, &earlier)
            && (!keyed || earlier.run.state != MESH_RUN_ENDED))
        {
            *id = found;
        }
    }

    mesh_course_free(&earlier);

    return code;
}


static void
mesh_run_enter(mesh_course_t *course, mesh_str_t body)
{
    mesh_run_t        *run;
    mesh_stint_t      *stint;
    const mesh_edge_t *entry;

    run = &course->run;

    stint = mesh_course_follow(course, course->root, run->about.agent);
    if (stint == NULL) {
        return;
    }

    if (stint->leg.agent.len == 0) {
        entry = mesh_fanout_entry(course->flow->policy, run->entry);
        stint->leg.agent = entry != NULL ? entry->target : run->entry;
    }

    stint->hop = false;
    stint->input = mesh_cargo_keep(course, body, mesh_str(""));
}


/* Returns false if its targets are more than there is room for. */

static bool
mesh_run_dispatch(mesh_course_t *course, mesh_str_t body, mesh_buf_t *chosen)
{
    mesh_branch_out(course, course->root, body, chosen);
    mesh_store_fail(&course->flow->txn, chosen->failed ? ENOMEM : 0);

    return course->root->leg.state == MESH_LEG_DONE;
}


static bool
mesh_run_start(mesh_course_t *course, mesh_str_t body)
{
    bool                fits;
    mesh_run_t         *run;
    mesh_buf_t          chosen = { 0 };
    mesh_event_t        event;
    mesh_stint_t       *root;
    mesh_stage_result_t own = { .reached = true, .output = body };

    run = &course->run;

    root = mesh_course_add(course);
    if (root == NULL) {
        return false;
    }

    root->leg.state = MESH_LEG_DONE;
    root->leg.call = run->about.head.parent;
    root->leg.depth = mesh_max(run->about.head.depth, 1) - 1;
    root->speaker = run->about.caller;

    mesh_roster_add(course);

    fits =
        run->kind == MESH_RUN_ENTRY || mesh_run_dispatch(course, body, &chosen);

    if (fits) {
        event = mesh_course_subject(course, root);
        event.actor = run->about.actor;
        event.detail = run->entry;

        mesh_flow_record(course->flow, MESH_EVENT_RUN_STARTED, &event);

        if (run->kind == MESH_RUN_ENTRY) {
            mesh_run_enter(course, body);

        } else {
            mesh_sway_ask(course, root, &own, mesh_buf_str(&chosen));
        }

        mesh_stride_take(course);
    }

    mesh_buf_free(&chosen);

    return fits;
}


mesh_code_t
mesh_run_begin(mesh_flow_t *flow, const mesh_run_draft_t *draft, uint32_t *id)
{
    mesh_code_t code;

    mesh_course_t course = {
        .run = { .kind = draft->run.kind,
                 .entry = draft->run.entry,
                 .about = draft->run.about,
                 .origin = draft->run.origin,
                 .turn = draft->run.turn },
        .trace = draft->trace,
        .server = draft->server,
        .key = draft->key,
        .flow = flow,
    };

    *id = 0;
    course.run.about.head.time = flow->now.wall;

    if (!mesh_run_digest(draft, &course.request)) {
        return MESH_GATEWAY_FULL;
    }

    code = mesh_run_recall(&flow->txn, draft, &course.request, id);

    if (code != MESH_OK || *id != 0) {
        return code;
    }

    /* the other half of the quota lets the live ones go on */

    if (mesh_cargo_fits(&flow->txn, draft->body.len, 2, 1)
        && mesh_roster_tally(&flow->txn).last < UINT32_MAX
        && mesh_run_start(&course, draft->body))
    {
        *id = course.run.id;
    }

    mesh_course_free(&course);

    return *id != 0 ? MESH_OK : MESH_GATEWAY_FULL;
}


void
mesh_run_report(mesh_flow_t *flow, const mesh_stage_result_t *result)
{
    mesh_course_t course;

    if (mesh_roster_open(flow, result->run, &course)) {
        mesh_stage_end(&course, result);
        mesh_stride_take(&course);
    }

    mesh_course_free(&course);
}


void
mesh_run_advise(mesh_flow_t *flow, uint32_t run, uint32_t leg,
                const mesh_counsel_t *counsel)
{
    mesh_course_t course;

    if (mesh_roster_open(flow, run, &course)) {
        mesh_sway_apply(&course, leg, counsel);
        mesh_stride_take(&course);
    }

    mesh_course_free(&course);
}


static void
mesh_run_advance(mesh_flow_t *flow, uint64_t id)
{
    mesh_course_t course;

    if (mesh_roster_open(flow, id, &course)) {
        mesh_stride_take(&course);
    }

    mesh_course_free(&course);
}


void
mesh_run_release(mesh_flow_t *flow, uint32_t id)
{
    mesh_stint_t *stint;
    mesh_course_t course;

    if (mesh_roster_open(flow, id, &course)) {
        mesh_course_each (stint, &course) {
            mesh_suspense_release(stint);
        }

        mesh_stride_take(&course);
    }

    mesh_course_free(&course);
}


static void
mesh_run_serve_line(mesh_flow_t *flow)
{
    size_t   n;
    uint64_t id;

    for (n = 0; (id = mesh_stage_first_in_line(&flow->txn)) != 0; n++) {
        if (n == MESH_RUN_PER_WORKER || !mesh_stage_has_room(flow)) {
            mesh_stage_call_line(flow, true);
            return;
        }

        mesh_run_advance(flow, id);
    }
}


void
mesh_run_attend(mesh_flow_t *flow, mesh_str_t ref)
{
    if (mesh_store_number(ref) == 0) {
        mesh_run_serve_line(flow);

    } else {
        mesh_run_advance(flow, mesh_store_number(ref));
    }
}


/*
 * The run may be open, further up the stack.  So this is an entry apart from
 * its own in the due index, which saving it does not cancel.
 */

void
mesh_run_wake(mesh_flow_t *flow, uint32_t id)
{
    mesh_key_t ref[2] = { 0 };

    if (id != 0) {
        (void) mesh_store_key(&ref[0], id);
        mesh_flow_schedule(flow, flow->now.wall, MESH_DUE_RUN,
                           mesh_bytes_of(ref));
    }
}


void
mesh_run_wake_all(mesh_flow_t *flow, mesh_str_t session)
{
    uint64_t            id;
    mesh_roster_range_t range = { MESH_ROSTER_SESSION, session, false };

    for (id = mesh_roster_seek(&flow->txn, &range, 1, false); id != 0;
         id = mesh_roster_seek(&flow->txn, &range, id + 1, false))
    {
        mesh_run_wake(flow, (uint32_t) id);
    }
}


/* Returns whether it still has a step at an agent. */

static bool
mesh_run_halt(mesh_course_t *course)
{
    bool          busy;
    mesh_stint_t *stint;

    course->stopped = true;

    for (stint = course->root; stint != NULL; stint = stint->next) {
        stint->advised = false;
    }

    mesh_stride_take(course);

    busy = false;

    mesh_course_each (stint, course) {
        busy |= stint->leg.state == MESH_LEG_SENT;
    }

    return busy;
}


bool
mesh_run_stop(mesh_flow_t *flow, mesh_str_t session)
{
    bool                busy;
    uint64_t            id;
    mesh_course_t       course;
    mesh_roster_range_t range = { MESH_ROSTER_SESSION, session, false };

    busy = false;

    for (id = mesh_roster_seek(&flow->txn, &range, 1, false); id != 0;
         id = mesh_roster_seek(&flow->txn, &range, id + 1, false))
    {
        if (mesh_roster_open(flow, id, &course)) {
            busy |= mesh_run_halt(&course);
        }

        mesh_course_free(&course);
    }

    return busy;
}


bool
mesh_run_get(mesh_txn_t *txn, uint64_t id, mesh_buf_t *memory, mesh_run_t *run)
{
    bool          found;
    mesh_course_t course = { .memory = *memory };

    found = mesh_roster_read(txn, id, false, &course);
    *memory = course.memory;

    if (found) {
        *run = course.run;
    }

    return found;
}


void
mesh_run_walk_legs(mesh_txn_t *txn, uint32_t id, bool outputs,
                   mesh_leg_visit_pt visit, void *data)
{
    mesh_leg_t    leg;
    mesh_cargo_t  cargo = { 0 };
    mesh_stint_t *stint;
    mesh_course_t course = { 0 };

    stint = mesh_roster_read(txn, id, true, &course) ? course.root->next : NULL;

    for (/* void */; stint != NULL; stint = stint->next) {
        leg = stint->leg;

        if (!outputs) {
            leg.output = mesh_str("");

        } else if (leg.last && leg.output.len == 0) {
            mesh_cargo_get(txn, id, stint->output, &cargo);
            leg.output = cargo.payload;
        }

        if (!visit(data, &leg)) {
            break;
        }
    }

    mesh_buf_free(&cargo.memory);
    mesh_course_free(&course);
}


static bool
mesh_run_matches(const mesh_run_filter_t *filter, const mesh_run_t *run)
{
    return (filter->states == 0 || (filter->states & 1u << run->state))
           && (filter->kinds == 0 || (filter->kinds & 1u << run->kind));
}


uint64_t
mesh_run_walk(mesh_txn_t *txn, const mesh_run_filter_t *filter,
              mesh_run_visit_pt visit, void *data)
{
    bool       back;
    size_t     n;
    uint64_t   id;
    mesh_run_t run;
    mesh_buf_t memory = { 0 };

    mesh_roster_range_t range = {
        .index = filter->session.len ? MESH_ROSTER_SESSION : MESH_ROSTER_RECORD,
        .session = filter->session,
        .ended = filter->states == 0 || (filter->states & 1u << MESH_RUN_ENDED),
    };

    back = filter->descending;
    id = back ? filter->after : mesh_min(filter->after, UINT32_MAX);

    for (n = 0;; n++) {
        id = mesh_roster_seek(txn, &range, back ? id - 1 : id + 1, back);

        if (id == 0 || n == MESH_RUN_SCAN
            || (mesh_run_get(txn, id, &memory, &run)
                && mesh_run_matches(filter, &run) && !visit(data, &run)))
        {
            break;
        }
    }

    mesh_buf_free(&memory);

    if (id == 0) {
        return 0;
    }

    return back ? id + 1 : id - 1;
}


uint64_t
mesh_run_count(mesh_txn_t *txn)
{
    return mesh_roster_tally(txn).live;
}
