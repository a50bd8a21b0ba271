/*
 * The trend: how the meter's counts have moved of late, in the zone.
 *
 * A worker's timer samples the meter once in each step, so a call pays nothing
 * for it.  Nothing here needs the zone's lock: one worker claims the step, and
 * at worst that step goes uncounted if the worker is killed at it.  Readers add
 * what the meter has counted since the last sample, and so are never behind.
 */

#ifndef MESH_STATE_TREND_H
#define MESH_STATE_TREND_H


#include "state/meter.h"


#define MESH_TREND_STEP (5 * MESH_SECOND)
#define MESH_TREND_SPAN MESH_HOUR


typedef enum {
    MESH_TREND_CALLS = 0,
    MESH_TREND_REFUSED,
    MESH_TREND_WAITING,
    MESH_TREND_WOULD_REFUSE, /* or hold, in observe mode */
    MESH_TREND_FAILED,
    MESH_TREND_DURATIONS, /* the first of the meter's buckets */

    MESH_TREND_COUNTS = MESH_TREND_DURATIONS + MESH_METER_BUCKETS
} mesh_trend_count_t;

typedef struct {
    uint64_t of[MESH_TREND_COUNTS];
} mesh_trend_counts_t;

typedef struct {
    _Atomic uint32_t step;
    _Atomic uint32_t counts[MESH_TREND_COUNTS];
} mesh_trend_sample_t;

/* The recent past of one of the meter's counters. */
typedef struct {
    _Atomic uint32_t seen; /* the low bits of its value */
    _Atomic uint32_t step; /* in which that last rose */
    _Atomic uint32_t in_minute;
    _Atomic uint32_t in_minute_before;
} mesh_trend_mark_t;

typedef struct {
    const mesh_meter_t  *meter;
    mesh_trend_mark_t   *marks;   /* one for each place of its counters */
    mesh_trend_sample_t *samples; /* a ring; a quiet step has none */
    uint32_t             nsamples;
    _Atomic uint32_t     open; /* the step of what is not sampled yet; or 0 */
    _Atomic uint64_t     sampled[MESH_TREND_COUNTS];
} mesh_trend_t;

typedef struct {
    uint64_t    per_minute;
    mesh_msec_t age; /* of its last count, to within a step */
} mesh_trend_pace_t;


/* Lays out a zeroed trend.  Returns the bytes that it takes of "memory". */
size_t mesh_trend_create(mesh_trend_t *trend, const mesh_meter_t *meter,
                         char *memory, size_t zone_size);

/* For every worker to call, more often than once a step. */
void mesh_trend_sample(mesh_trend_t *trend, mesh_msec_t mono);

/* How far back it goes: less than the whole span in a small zone. */
mesh_msec_t mesh_trend_reach(const mesh_trend_t *trend);

/*
 * Adds the counts to "n" periods of "width", which is a multiple of the step.
 * The last one is still under way.  Returns how long ago the first began.
 */
mesh_msec_t mesh_trend_read(const mesh_trend_t *trend, mesh_msec_t mono,
                            mesh_msec_t width, mesh_trend_counts_t *periods,
                            size_t n);

/* Of the counter at that place of the meter, which has "value" now. */
mesh_trend_pace_t mesh_trend_pace(const mesh_trend_t *trend, uint32_t place,
                                  uint64_t value, mesh_msec_t mono);

/* In milliseconds, from the buckets; negative if no call has ended. */
double mesh_trend_quantile(const mesh_trend_counts_t *counts, double quantile);


#endif /* MESH_STATE_TREND_H */
