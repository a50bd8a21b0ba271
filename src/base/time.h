/*
 * Times and durations, in milliseconds, to and from text.  Nothing here reads
 * a clock.
 */

#ifndef MESH_BASE_TIME_H
#define MESH_BASE_TIME_H


#include "base/str.h"


#define MESH_SECOND ((mesh_msec_t) 1000)
#define MESH_MINUTE (60 * MESH_SECOND)
#define MESH_HOUR   (60 * MESH_MINUTE)
#define MESH_DAY    (24 * MESH_HOUR)

#define MESH_TIME_BOUND ((mesh_msec_t) 1 << 47) /* past the year 6000 */

#define MESH_TIME_LEN (sizeof("2026-01-02T03:04:05.678Z") - 1)


typedef int64_t mesh_msec_t;

/* One moment on both clocks. */
typedef struct {
    mesh_msec_t wall; /* since the epoch: for what outlives a restart */
    mesh_msec_t mono; /* never jumps: for cooldowns, leases and durations */
} mesh_now_t;


/* For a time that was stored: however damaged, it then overflows no sum. */

static inline void
mesh_time_bound(mesh_msec_t *time)
{
    *time = mesh_max(mesh_min(*time, MESH_TIME_BOUND), -MESH_TIME_BOUND);
}


/* RFC 3339 in UTC, into at least MESH_TIME_LEN + 1 bytes. */
mesh_str_t mesh_time_format(mesh_msec_t wall, char *out);

/* RFC 3339, with any offset. */
bool mesh_time_parse(mesh_str_t s, mesh_msec_t *wall);

/* Seconds ("90", "0.5") or an nginx time ("200ms", "1h 30m"), to 100 years. */
bool mesh_time_parse_duration(mesh_str_t s, mesh_msec_t *duration);


#endif /* MESH_BASE_TIME_H */
