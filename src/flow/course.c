#include <errno.h>

#include "flow/course.h"
#include "flow/record.h"


#define mesh_course_value(field) mesh_record_value(mesh_course_t, field)
#define mesh_course_text(field)                                                \
    mesh_record_text(mesh_course_t, field, MESH_EVENT_TEXT_MAX)

#define mesh_stint_value(field) mesh_record_value(mesh_stint_t, field)
#define mesh_stint_text(field)                                                 \
    mesh_record_text(mesh_stint_t, field, MESH_COURSE_TEXT_MAX)

#define MESH_COURSE_TEXT_MAX 512


/* A field's place in each of these is its tag: add only at the end. */

static const mesh_record_field_t mesh_course_head_fields[] = {
    mesh_course_value(run.kind),
    mesh_course_value(run.state),
    mesh_course_value(run.status),
    mesh_course_value(run.advised),
    mesh_course_value(run.settled),
    mesh_course_text(run.entry),
    mesh_course_value(run.origin.generation),
    mesh_course_value(run.origin.creator),
    mesh_course_value(run.origin.hop),
    mesh_course_value(run.origin.ordered),
    mesh_course_value(run.origin.warranted),
    mesh_course_value(run.origin.dialect),
    mesh_course_value(run.turn),
    mesh_course_value(run.ended),
    mesh_course_value(run.nlegs),
    mesh_course_value(trace),
    mesh_course_text(server),
    mesh_course_value(key),
    mesh_course_value(request),
    mesh_course_value(cargoes),
    mesh_course_value(waited),
    mesh_course_value(stopped),
    mesh_course_value(spared),
    mesh_course_value(lined),
    mesh_course_value(due),
    mesh_course_value(run.origin.slot),
};

static const mesh_record_field_t mesh_course_stint_fields[] = {
    mesh_stint_value(leg.number),
    mesh_stint_value(leg.parent),
    mesh_stint_value(leg.state),
    mesh_stint_value(leg.via),
    mesh_stint_value(leg.last),
    mesh_stint_text(leg.caller),
    mesh_stint_text(leg.agent),
    mesh_stint_text(leg.stand_in),
    mesh_stint_value(leg.call),
    mesh_stint_value(leg.depth),
    mesh_stint_value(leg.started),
    mesh_stint_value(leg.ended),
    mesh_stint_value(leg.status),
    mesh_stint_value(leg.code),
    mesh_stint_text(leg.detail),
    mesh_stint_value(leg.item),
    mesh_stint_value(leg.letter),
    mesh_record_text(mesh_stint_t, leg.output, UINT32_MAX),
    mesh_stint_text(speaker),
    mesh_stint_value(parent_call),
    mesh_stint_value(hop),
    mesh_stint_value(narrated),
    mesh_stint_value(aside),
    mesh_stint_value(advised),
    mesh_stint_value(retryable),
    mesh_stint_value(input),
    mesh_stint_value(output),
    mesh_stint_value(yield),
    mesh_stint_value(holder),
    mesh_stint_value(due),
    mesh_stint_value(review),
    mesh_stint_value(delays),
    mesh_stint_value(losses),
    mesh_stint_text(arrivals),
    mesh_stint_value(leg.halted),
};

static const mesh_record_form_t mesh_course_head_form = {
    mesh_course_head_fields,
    mesh_countof(mesh_course_head_fields),
};

static const mesh_record_form_t mesh_course_stint_form = {
    mesh_course_stint_fields,
    mesh_countof(mesh_course_stint_fields),
};


void
mesh_course_pack_head(const mesh_course_t *course, mesh_buf_t *out)
{
    mesh_record_pack(mesh_course_head_form, course, &course->run.about, out);
}


void
mesh_course_pack_stint(const mesh_stint_t *stint, mesh_buf_t *out)
{
    mesh_record_pack(mesh_course_stint_form, stint, NULL, out);
}


static mesh_stint_t *
mesh_course_append(mesh_course_t *course)
{
    mesh_stint_t *stint;

    stint = mesh_arena_alloc(&course->arena, sizeof(mesh_stint_t));
    if (stint == NULL) {
        return NULL;
    }

    if (course->root == NULL) {
        course->root = stint;

    } else {
        stint->leg.number = course->tail->leg.number + 1;
        course->tail->next = stint;
    }

    course->tail = stint;

    return stint;
}


static bool
mesh_course_unpack_head(mesh_course_t *course, mesh_str_t record)
{
    mesh_run_t *run;

    run = &course->run;

    if (!mesh_record_unpack(mesh_course_head_form, record, course, &run->about))
    {
        return false;
    }

    run->id = run->about.run;

    course->filed.live = run->state != MESH_RUN_ENDED;
    course->filed.waited = course->waited;
    course->filed.lined = course->lined;
    course->filed.due = course->due;

    return run->id != 0 && run->kind <= MESH_RUN_DISPATCH
           && run->state < MESH_RUN_STATES && run->status < MESH_RUN_STATUSES;
}


int
mesh_course_unpack(mesh_course_t *course, bool whole)
{
    uint8_t       tag;
    mesh_str_t    rest, record;
    mesh_stint_t *stint;

    rest = mesh_buf_str(&course->memory);

    if (!mesh_record_next(&rest, &tag, &record) || tag != MESH_COURSE_HEAD
        || !mesh_course_unpack_head(course, record))
    {
        return MDB_CORRUPTED;
    }

    while (whole && mesh_record_next(&rest, &tag, &record)) {
        if (tag != MESH_COURSE_STINT) {
            continue;
        }

        stint = mesh_course_append(course);
        if (stint == NULL) {
            return ENOMEM;
        }

        stint->filed = record;

        if (!mesh_record_unpack(mesh_course_stint_form, record, stint, NULL)
            || stint->leg.state >= MESH_LEG_STATES
            || stint->leg.via > MESH_VIA_REFLECTION)
        {
            return MDB_CORRUPTED;
        }
    }

    return whole && course->root == NULL ? MDB_CORRUPTED : 0;
}


void
mesh_course_free(mesh_course_t *course)
{
    mesh_buf_free(&course->memory);
    mesh_arena_free(&course->arena);
}


mesh_stint_t *
mesh_course_add(mesh_course_t *course)
{
    mesh_stint_t *stint;

    stint = mesh_course_append(course);
    if (stint == NULL) {
        mesh_store_fail(&course->flow->txn, ENOMEM);
        return NULL;
    }

    stint->leg.started = course->flow->now.wall;
    course->run.nlegs = stint->leg.number;

    return stint;
}


mesh_stint_t *
mesh_course_follow(mesh_course_t *course, const mesh_stint_t *from,
                   mesh_str_t agent)
{
    mesh_stint_t *stint;

    stint = mesh_course_add(course);
    if (stint == NULL) {
        return NULL;
    }

    stint->leg.parent = from->leg.number;
    stint->leg.last = course->run.kind == MESH_RUN_DISPATCH;
    stint->leg.caller = from->speaker;
    stint->leg.agent = agent;
    stint->leg.depth = from->leg.depth + 1;

    stint->parent_call = from->leg.call;
    stint->hop = true;
    stint->aside = from->aside;
    stint->input = from->yield;

    return stint;
}


mesh_stint_t *
mesh_course_find(const mesh_course_t *course, uint32_t number)
{
    mesh_stint_t *stint;

    for (stint = course->root; stint && stint->leg.number != number;
         /* void */)
    {
        stint = stint->next;
    }

    return stint;
}


mesh_str_t
mesh_course_copy(mesh_course_t *course, mesh_str_t text)
{
    if (text.len == 0) {
        return mesh_str("");
    }

    text = mesh_arena_copy(&course->arena, text);

    if (text.data == NULL) {
        mesh_store_fail(&course->flow->txn, ENOMEM);
        return mesh_str("");
    }

    return text;
}


void
mesh_course_fail(mesh_course_t *course, mesh_stint_t *stint, mesh_code_t code,
                 unsigned status, mesh_str_t detail)
{
    stint->leg.state = MESH_LEG_FAILED;
    stint->leg.last = true;
    stint->leg.halted = false;
    stint->leg.ended = course->flow->now.wall;
    stint->leg.code = (uint8_t) code;
    stint->leg.status = (uint16_t) status;
    stint->leg.detail = detail;

    stint->output = 0;
}


uint32_t
mesh_course_arrival(const mesh_stint_t *join, size_t n)
{
    uint32_t number;

    if (n >= join->arrivals.len / sizeof(number)) {
        return 0;
    }

    memcpy(&number, join->arrivals.data + n * sizeof(number), sizeof(number));

    return number;
}


mesh_event_t
mesh_course_subject(const mesh_course_t *course, const mesh_stint_t *stint)
{
    mesh_event_t subject;

    subject = mesh_event_subject(&course->run.about);
    subject.run = course->run.id;
    subject.head.call = 0;

    if (stint != course->root) {
        subject.head.call = stint->leg.call;
        subject.head.parent = stint->parent_call;
        subject.head.depth = stint->leg.depth;
        subject.caller = stint->leg.caller;
        subject.agent = stint->leg.agent;
    }

    return subject;
}


mesh_origin_t
mesh_course_origin(const mesh_course_t *course, const mesh_stint_t *stint)
{
    mesh_origin_t origin;

    origin = course->run.origin;
    origin.hop = stint->hop;

    return origin;
}
