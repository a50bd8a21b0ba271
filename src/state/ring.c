#include "state/ring.h"


#define MESH_RING_LINE  64 /* of the cache */
#define MESH_RING_AHEAD 384


/*
 * The session, the event and the quotes follow, padded to the head's size.  A
 * record never wraps: a head with no event says to go on at the start.
 */

typedef struct {
    uint16_t session;
    uint16_t event;
    uint32_t quotes;
} mesh_ring_head_t;


static size_t
mesh_ring_record_size(const mesh_ring_head_t *head)
{
    size_t size;

    size = sizeof(*head) + head->session + head->event + head->quotes;

    return (size + sizeof(*head) - 1) & ~(sizeof(*head) - 1);
}


size_t
mesh_ring_room(const mesh_ring_t *ring)
{
    return ring->size - (size_t) (ring->pending - atomic_load(&ring->tail));
}


bool
mesh_ring_put(mesh_ring_t *ring, const mesh_event_t *event, mesh_str_t session,
              mesh_str_t quotes, size_t spare)
{
    char  *p;
    size_t offset, size, skipped;

    mesh_ring_head_t head = {
        .session = (uint16_t) session.len,
        .event = (uint16_t) mesh_event_size(event),
        .quotes = (uint32_t) quotes.len,
    };

    size = mesh_ring_record_size(&head);
    offset = ring->pending % ring->size;
    skipped = size > ring->size - offset ? ring->size - offset : 0;

    if (skipped + size + spare > mesh_ring_room(ring)) {
        return false;
    }

    if (skipped) {
        memset(ring->data + offset, 0, sizeof(head));
        offset = 0;
    }

    p = mempcpy(ring->data + offset, &head, sizeof(head));

    if (session.len) {
        p = mempcpy(p, session.data, session.len);
    }

    p += mesh_event_pack(event, p);

    if (quotes.len) {
        memcpy(p, quotes.data, quotes.len);
    }

    ring->pending += skipped + size;

    /* the next record goes to memory that was last touched a lap ago */

    for (offset += size, size = 0; size < MESH_RING_AHEAD;
         size += MESH_RING_LINE) {
        __builtin_prefetch(ring->data + mesh_min(offset + size, ring->size), 1);
    }

    return true;
}


void
mesh_ring_publish(mesh_ring_t *ring)
{
    atomic_store_explicit(&ring->head, ring->pending, memory_order_release);
}


void
mesh_ring_retract(mesh_ring_t *ring)
{
    ring->pending = atomic_load(&ring->head);
}


void
mesh_ring_read(const mesh_ring_t *ring, uint64_t *position,
               mesh_record_t *record)
{
    size_t           offset;
    const char      *p;
    mesh_ring_head_t head;

    offset = *position % ring->size;
    memcpy(&head, ring->data + offset, sizeof(head));

    if (head.event == 0) {
        *position += ring->size - offset;
        offset = 0;
        memcpy(&head, ring->data, sizeof(head));
    }

    p = ring->data + offset + sizeof(head);

    record->session = (mesh_str_t){ head.session, p };
    record->event = (mesh_str_t){ head.event, p + head.session };
    record->quotes = (mesh_str_t){ head.quotes, p + head.session + head.event };

    *position += mesh_ring_record_size(&head);
}


void
mesh_ring_release(mesh_ring_t *ring, uint64_t position)
{
    uint64_t tail;

    tail = atomic_load(&ring->tail);

    while (tail < position
           && !atomic_compare_exchange_weak(&ring->tail, &tail, position))
    {
        /* void */
    }
}
