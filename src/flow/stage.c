#include <errno.h>

#include "flow/branch.h"
#include "flow/cargo.h"
#include "flow/letter.h"
#include "flow/roster.h"
#include "flow/stage.h"
#include "flow/suspense.h"
#include "flow/sway.h"
#include "store/rows.h"


#define MESH_STAGE_PAUSE     200 /* before another try */
#define MESH_STAGE_DOUBLINGS 5
#define MESH_STAGE_DELAYS    24  /* which take about two minutes */
#define MESH_STAGE_LETTERS   256 /* the newest, that may hold a step's own */


typedef struct {
    mesh_leg_t *leg;
    size_t      seen;
} mesh_stage_search_t;


uint64_t
mesh_stage_first_in_line(mesh_txn_t *txn)
{
    mesh_roster_range_t line = { .index = MESH_ROSTER_LINED };

    return mesh_roster_seek(txn, &line, 1, false);
}


/* Calls after a pause fall on the same times, and so do not pile up. */

void
mesh_stage_call_line(mesh_flow_t *flow, bool pause)
{
    mesh_key_t  none;
    mesh_msec_t time;

    time = flow->now.wall;
    time += pause ? MESH_STAGE_PAUSE - time % MESH_STAGE_PAUSE : 0;

    mesh_flow_schedule(flow, time, MESH_DUE_RUN, mesh_store_key(&none, 0));
}


bool
mesh_stage_has_room(mesh_flow_t *flow)
{
    mesh_holder_t worker = { flow->ring, flow->pid, 0 };

    return !flow->leaving
           && mesh_roster_load(&flow->txn, worker, 0) < MESH_RUN_PER_WORKER;
}


static mesh_str_t
mesh_stage_place(char **next, mesh_str_t text)
{
    mesh_str_t copy = { text.len, *next };

    if (text.len != 0) {
        memcpy(*next, text.data, text.len);
        *next += text.len;
    }

    return copy;
}


static void
mesh_stage_make(mesh_course_t *course, const mesh_stint_t *stint,
                const mesh_cargo_t *cargo)
{
    char      *next;
    uint32_t   place[2] = { course->run.id, mesh_sway_original(course, stint) };
    mesh_str_t packed;
    mesh_event_t  about;
    mesh_stage_t *stage;

    about = mesh_course_subject(course, stint);
    about.actor = stint->hop ? mesh_str("") : course->run.about.actor;
    about.item = stint->review;

    stage = mesh_flow_hand_out(course->flow, MESH_EFFECT_STAGE,
                               sizeof(mesh_stage_t) + mesh_event_size(&about)
                                   + course->server.len + cargo->payload.len
                                   + cargo->filled.len);
    if (stage == NULL) {
        return;
    }

    stage->leg = stint->leg.number;
    stage->original = place[1];
    stage->token = stint->holder.token;
    stage->nonce =
        mesh_str_hash(mesh_bytes_of(place), course->run.about.head.call);

    stage->origin = mesh_course_origin(course, stint);
    stage->turn = course->run.turn;
    stage->via = stint->leg.via;
    stage->narrated = stint->narrated;
    stage->trace = course->trace;

    packed = (mesh_str_t){ mesh_event_pack(&about, stage->data), stage->data };
    next = stage->data + packed.len;

    stage->server = mesh_stage_place(&next, course->server);
    stage->payload = mesh_stage_place(&next, cargo->payload);
    stage->filled = mesh_stage_place(&next, cargo->filled);

    (void) mesh_event_unpack(&packed, &stage->about);
}


/* A call's id is settled here, so that it is known even if its worker dies. */

static uint64_t
mesh_stage_call_id(const mesh_course_t *course, const mesh_stint_t *stint)
{
    uint64_t       id;
    const uint32_t place[] = { course->run.id, stint->leg.number,
                               stint->holder.token };

    id = mesh_str_hash(mesh_bytes_of(place), course->run.about.head.call);

    return id != 0 ? id : 1;
}


static void
mesh_stage_send(mesh_course_t *course, mesh_stint_t *stint)
{
    mesh_flow_t *flow;
    mesh_cargo_t cargo = { 0 };

    flow = course->flow;

    if (stint->holder.token == 0) {
        stint->leg.started = flow->now.wall;
    }

    stint->leg.state = MESH_LEG_SENT;
    stint->leg.status = 0;
    stint->leg.code = MESH_OK;
    stint->leg.detail = mesh_str("");
    stint->due = 0;

    mesh_dossier_hold(flow, &stint->holder);
    (void) mesh_roster_load(&flow->txn, stint->holder, 1);

    stint->leg.call = mesh_stage_call_id(course, stint);

    mesh_cargo_get(&flow->txn, course->run.id, stint->input, &cargo);
    mesh_stage_make(course, stint, &cargo);

    mesh_buf_free(&cargo.memory);
}


void
mesh_stage_hand_out(mesh_course_t *course)
{
    size_t        sent;
    mesh_stint_t *stint;

    sent = 0;

    mesh_course_each (stint, course) {
        sent += stint->leg.state == MESH_LEG_SENT;
    }

    mesh_course_each (stint, course) {
        if (stint->leg.state != MESH_LEG_READY
            || !mesh_flow_has_rested(course->flow, stint->due))
        {
            continue;
        }

        if (sent++ >= MESH_RUN_AT_ONCE) {
            return;
        }

        if (!mesh_stage_has_room(course->flow)) {
            course->lined = true;
            mesh_stage_call_line(course->flow, !course->flow->leaving);
            return;
        }

        mesh_stage_send(course, stint);
    }
}


void
mesh_stage_release(mesh_course_t *course, mesh_stint_t *stint)
{
    (void) mesh_roster_load(&course->flow->txn, stint->holder, -1);

    stint->holder.pid = 0;

    if (mesh_stage_first_in_line(&course->flow->txn) != 0) {
        mesh_stage_call_line(course->flow, false);
    }
}


void
mesh_stage_delay(mesh_course_t *course, mesh_stint_t *stint)
{
    bool              outage;
    const mesh_leg_t *leg = &stint->leg;

    /* it waits for the cluster as long as it would for a resume */

    outage = leg->code == MESH_CLUSTER_UNAVAILABLE
             && course->flow->now.wall - leg->started < course->flow->max_age;

    if (stint->delays >= MESH_STAGE_DELAYS && !outage) {
        mesh_course_fail(course, stint,
                         leg->code ? leg->code : MESH_GATEWAY_ERROR,
                         leg->status ? leg->status : 503, leg->detail);
        return;
    }

    stint->leg.state = MESH_LEG_READY;
    stint->due = course->flow->now.wall
                 + ((mesh_msec_t) MESH_STAGE_PAUSE
                    << mesh_min(stint->delays, MESH_STAGE_DOUBLINGS));
    stint->delays += !outage || stint->delays < MESH_STAGE_DOUBLINGS;
}


/* The call may have joined a session that began after the run was asked for. */

void
mesh_stage_enter(mesh_course_t *course, uint32_t turn)
{
    mesh_row_t  row;
    mesh_run_t *run;

    run = &course->run;

    if (run->kind != MESH_RUN_ENTRY || run->turn != 0) {
        return;
    }

    run->turn = turn;

    if (mesh_rows_get(&course->flow->txn, run->about.session,
                      course->flow->ring, &row)
        && row.session.head.updated >= run->about.head.time)
    {
        run->origin.generation = row.session.head.generation;
        run->turn = turn ? turn : row.session.head.turn;
    }
}


static bool
mesh_stage_match_letter(void *data, const mesh_letter_t *letter)
{
    mesh_stage_search_t *search = data;

    if (letter->about.head.call == search->leg->call) {
        search->leg->letter = letter->id;
        return false;
    }

    return letter->about.head.time >= search->leg->started
           && ++search->seen < MESH_STAGE_LETTERS;
}


/* A reply that breaks off has its letter kept after its request has ended. */

static void
mesh_stage_find_letter(mesh_course_t *course, mesh_stint_t *stint)
{
    mesh_stage_search_t  search = { &stint->leg, 0 };
    mesh_letter_filter_t filter = { .descending = true };

    (void) mesh_letter_walk(&course->flow->txn, &filter,
                            mesh_stage_match_letter, &search);
}


static void
mesh_stage_fail(mesh_course_t *course, mesh_stint_t *stint,
                const mesh_stage_result_t *result)
{
    if (result->reached && !result->accepted && result->letter == 0) {
        mesh_stage_find_letter(course, stint);
    }

    mesh_course_fail(course, stint, result->code, result->status,
                     stint->leg.detail);

    if (mesh_cargo_has_room(course, result->output.len, 0)) {
        stint->output = mesh_cargo_keep(course, result->output, mesh_str(""));
    }

    if (result->cause == MESH_OPERATOR || result->cause == MESH_HANDOVER
        || result->cause == MESH_OVERDUE)
    {
        course->spared = true;
    }

    /* the model's halt asks for a person, and its own steps decide nothing */

    if (result->cause == MESH_MODEL_ADVICE && !stint->aside
        && stint->leg.via == MESH_VIA_EDGE)
    {
        course->spared = true;
    }
}


static void
mesh_stage_finish(mesh_course_t *course, mesh_stint_t *stint,
                  const mesh_stage_result_t *result)
{
    mesh_buf_t chosen = { 0 };

    stint->leg.letter = result->letter;
    stint->leg.item = result->item ? result->item : stint->leg.item;
    stint->leg.stand_in = mesh_course_copy(course, result->stand_in);

    if (result->end == MESH_STAGE_DONE) {
        stint->speaker = result->speaker.len
                             ? mesh_course_copy(course, result->speaker)
                             : stint->leg.agent;

        mesh_branch_out(course, stint, result->output, &chosen);
        mesh_store_fail(&course->flow->txn, chosen.failed ? ENOMEM : 0);

    } else {
        mesh_stage_fail(course, stint, result);
    }

    if (result->accepted || stint->leg.letter != 0) {
        mesh_sway_supersede(course, stint);
    }

    mesh_sway_ask(course, stint, result, mesh_buf_str(&chosen));
    mesh_buf_free(&chosen);
}


void
mesh_stage_end(mesh_course_t *course, const mesh_stage_result_t *result)
{
    mesh_stint_t *stint;

    stint = mesh_course_find(course, result->leg);

    if (stint == NULL || stint->leg.state != MESH_LEG_SENT
        || stint->holder.token != result->token)
    {
        return;
    }

    mesh_stage_release(course, stint);

    if (result->call != 0 || result->end != MESH_STAGE_LOST) {
        stint->leg.call = result->call;
    }

    stint->leg.status = (uint16_t) result->status;
    stint->leg.code = (uint8_t) result->code;
    stint->leg.detail = mesh_course_copy(course, result->detail);

    if (result->turn != 0) {
        mesh_stage_enter(course, result->turn);
    }

    switch (result->end) {

    case MESH_STAGE_WAITS:
        mesh_suspense_wait(course, stint, result->item);
        break;

    case MESH_STAGE_UNSENT:
        mesh_stage_delay(course, stint);
        break;

    case MESH_STAGE_LOST:
        mesh_suspense_lose(course, stint);
        break;

    default:
        if (!mesh_suspense_halt(course, stint, result)) {
            mesh_stage_finish(course, stint, result);
        }
    }
}
