/*
 * Unguessable ids, from libcrypto's generator, drawn a page at a time.  A
 * zeroed source is ready for use.  It serves one thread, and must not be used
 * before a fork: both processes would hand out the same ids.
 */

#ifndef MESH_BASE_ID_H
#define MESH_BASE_ID_H


#include "base/buf.h"
#include "base/time.h"


#define MESH_ID_LEN 36

#define MESH_ID_GATEWAY_MAX  40
#define MESH_ID_NUMBERED_MAX (MESH_ID_GATEWAY_MAX + sizeof(".4294967295"))


typedef struct {
    size_t      left;
    mesh_msec_t last;
    uint16_t    sequence;
    uint8_t     page[4096];
} mesh_id_source_t;


/* Each returns false if the generator fails. */

bool mesh_id_bytes(mesh_id_source_t *source, void *out, size_t len);

/* Never zero. */
bool mesh_id_number(mesh_id_source_t *source, uint64_t *out);

/* Hex that sorts by time, and ends in 80 random bits. */
bool mesh_id_ordered(mesh_id_source_t *source, mesh_msec_t wall,
                     char out[MESH_ID_LEN]);

/* A version 4 UUID. */
bool mesh_id_uuid(mesh_id_source_t *source, char out[MESH_ID_LEN]);


/*
 * The id of an item, a dead letter or a run is its number, and in a cluster
 * "GATEWAY.NUMBER".  Nothing is written for 0.
 */
void mesh_id_write_numbered(mesh_buf_t *out, mesh_str_t gateway,
                            uint64_t number);

/* Reads either form; "gateway" is empty for a bare number. */
bool mesh_id_read_numbered(mesh_str_t id, mesh_str_t *gateway,
                           uint64_t *number);

bool mesh_id_is_gateway(mesh_str_t name);


#endif /* MESH_BASE_ID_H */
