/*
 * Skimming: with AVX2, the scanner passes 64 bytes at a time over the parts of
 * a large body that hold none of its fields.  A skim only ever vouches for
 * bytes.  At the least doubt it stops, and the scanner goes on from there, so
 * results and faults are the same on a machine that cannot skim.
 */

#ifndef MESH_WIRE_JSON_SKIM_H
#define MESH_WIRE_JSON_SKIM_H


#include "wire/json.h"


/* The containers that are open. */
typedef struct {
    uint8_t *closers; /* by depth */
    unsigned depth;
    unsigned floor; /* the one at this depth must stay open */
} mesh_json_nest_t;


#if defined(__x86_64__) && !defined(MESH_JSON_PORTABLE)

#define MESH_JSON_SKIMS 1

/*
 * Skips well-formed items, from just after a comma to just after a later one,
 * and updates "nest".  Neither function reads at or past "stop", and either
 * may skip nothing.
 */
const uint8_t *mesh_json_skim_items(const uint8_t *p, const uint8_t *stop,
                                    mesh_json_nest_t *nest);

/* Skips ASCII that stands for itself in a string. */
const uint8_t *mesh_json_skim_plain(const uint8_t *p, const uint8_t *stop);

#else

#define MESH_JSON_SKIMS 0

#define mesh_json_skim_items(p, stop, nest) (p)
#define mesh_json_skim_plain(p, stop)       (p)

#endif


#endif /* MESH_WIRE_JSON_SKIM_H */
