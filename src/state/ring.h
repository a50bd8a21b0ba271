/*
 * The ring that carries events from the zone to the store.
 *
 * Positions count bytes and only rise.  The holder of the zone's lock puts
 * records past the head and then publishes them all at once; the holder of the
 * store's write lock reads up to the head, and moves the tail once it has
 * committed.  Neither needs the other's lock.
 */

#ifndef MESH_STATE_RING_H
#define MESH_STATE_RING_H


#include <stdatomic.h>

#include "core/event.h"
#include "core/session.h"


/* The type of what is no event, but only names a session that has changed. */
#define MESH_RING_MUTE UINT8_MAX

/* And of a breaker's "key", epoch ("count") and being forced ("limit"). */
#define MESH_RING_ORDER (UINT8_MAX - 1)


typedef struct {
    _Atomic uint64_t head;
    _Atomic uint64_t tail;
    uint64_t         pending; /* the head, once what was put is published */
    uint64_t         id;      /* random: tells this ring from earlier ones */
    size_t           size;    /* a multiple of 8 */
    char            *data;
} mesh_ring_t;

typedef struct {
    mesh_str_t event;   /* packed */
    mesh_str_t session; /* its bytes after the event, if they changed */
    mesh_str_t quotes;  /* of an escalation's handoff */
} mesh_record_t;


/* Bytes that are neither published nor pending. */
size_t mesh_ring_room(const mesh_ring_t *ring);

/* Returns false, having put nothing, if that would leave less than "spare". */
bool mesh_ring_put(mesh_ring_t *ring, const mesh_event_t *event,
                   mesh_str_t session, mesh_str_t quotes, size_t spare);

void mesh_ring_publish(mesh_ring_t *ring);

/* Forgets what was put since the last publication. */
void mesh_ring_retract(mesh_ring_t *ring);

/* Reads the record at a position before the head, and moves past it. */
void mesh_ring_read(const mesh_ring_t *ring, uint64_t *position,
                    mesh_record_t *record);

/* Frees the space up to a position, unless that has been done. */
void mesh_ring_release(mesh_ring_t *ring, uint64_t position);


#endif /* MESH_STATE_RING_H */
