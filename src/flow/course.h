/*
 * A course: a run in memory, with its steps and all that only the gateway needs
 * to know of them, and the tagged records that stores keep of both.
 */

#ifndef MESH_FLOW_COURSE_H
#define MESH_FLOW_COURSE_H


#include "flow/dossier.h"
#include "flow/run.h"


#define mesh_course_is_live(stint) ((stint)->leg.state < MESH_LEG_DONE)

#define mesh_course_each(stint, course)                                        \
    for ((stint) = (course)->root->next; (stint); (stint) = (stint)->next)


/* The tags of a whole run's record: its head, and then each of its steps. */
typedef enum {
    MESH_COURSE_HEAD = 0,
    MESH_COURSE_STINT
} mesh_course_part_t;

typedef struct mesh_stint_s mesh_stint_t;

/* A step. */
struct mesh_stint_s {
    mesh_leg_t leg;
    mesh_str_t speaker; /* whose edges its output takes */
    uint64_t   parent_call;
    bool       hop;
    bool       narrated; /* it needs no edge */
    bool       aside;    /* it descends from narration */
    bool       advised;  /* the model has yet to answer about it */
    bool       retryable;

    /* The numbers of its cargoes, or 0. */
    uint32_t input;
    uint32_t output; /* as it came */
    uint32_t yield;  /* as it is sent on */

    mesh_holder_t holder;
    mesh_msec_t   due;    /* when it may be sent again, or its wait is over */
    uint32_t      review; /* the item that it is sent with */
    uint32_t      delays;
    uint32_t      losses;

    /* Of a join: its contributors' step numbers, in the order of arrival. */
    mesh_str_t arrivals;

    /* These two are not in its record. */
    mesh_str_t    filed; /* which is this, in the store */
    mesh_stint_t *next;
};

typedef struct {
    mesh_run_t      run;
    mesh_trace_t    trace;
    mesh_str_t      server;
    mesh_likeness_t key;
    mesh_likeness_t request;
    uint32_t        cargoes; /* the number of the last */
    bool            waited;  /* for a person, at some time */
    bool            stopped;
    bool        spared; /* a person's halt failed it, so nothing is undone */
    bool        lined;  /* it has steps for which the worker had no room */
    mesh_msec_t due;

    /* The rest is not in its record. */

    struct {
        bool        live;
        bool        waited;
        bool        lined;
        mesh_msec_t due;
    } filed;

    bool inquired; /* the cluster is being asked about its halt */

    /* Step 0 stands for the caller, and has a dispatch's own output. */
    mesh_stint_t *root;
    mesh_stint_t *tail;

    mesh_flow_t *flow; /* NULL if it is only read */
    mesh_buf_t   memory;
    mesh_arena_t arena;
} mesh_course_t;


void mesh_course_pack_head(const mesh_course_t *course, mesh_buf_t *out);
void mesh_course_pack_stint(const mesh_stint_t *stint, mesh_buf_t *out);

/* Reads the record in "memory"; its steps only if it is wanted "whole". */
int mesh_course_unpack(mesh_course_t *course, bool whole);

void mesh_course_free(mesh_course_t *course);

/* A step that is READY, at the end; NULL fails the flow. */
mesh_stint_t *mesh_course_add(mesh_course_t *course);

/* Likewise, as a hop from a step that is done. */
mesh_stint_t *mesh_course_follow(mesh_course_t      *course,
                                 const mesh_stint_t *from, mesh_str_t agent);

/* NULL if it has none of that number. */
mesh_stint_t *mesh_course_find(const mesh_course_t *course, uint32_t number);

/* A copy that lasts as long as the course. */
mesh_str_t mesh_course_copy(mesh_course_t *course, mesh_str_t text);

/* Ends a step for a reason of the gateway's own; "detail" must last. */
void mesh_course_fail(mesh_course_t *course, mesh_stint_t *stint,
                      mesh_code_t code, unsigned status, mesh_str_t detail);

/* The number of a join's nth arrival; 0 past the last. */
uint32_t mesh_course_arrival(const mesh_stint_t *join, size_t n);

/* A step's call, as events name it; the run's own, for step 0. */
mesh_event_t mesh_course_subject(const mesh_course_t *course,
                                 const mesh_stint_t  *stint);

mesh_origin_t mesh_course_origin(const mesh_course_t *course,
                                 const mesh_stint_t  *stint);


#endif /* MESH_FLOW_COURSE_H */
