/*
 * The outbox: webhooks and chat messages that are still to be delivered, at
 * least once.
 *
 * A row is always due at some time.  Taking it for an attempt moves that time
 * to the end of a lease, so an attempt that is never reported is made again.
 */

#ifndef MESH_FLOW_OUTBOX_H
#define MESH_FLOW_OUTBOX_H


#include "flow/flow.h"


#define MESH_OUTBOX_TIMEOUT (30 * MESH_SECOND) /* of an attempt */
#define MESH_OUTBOX_KEY_LEN (sizeof(mesh_key_t) + 1)


typedef struct {
    mesh_str_t connection;
    mesh_str_t method;
    mesh_str_t id;    /* its webhook-id */
    mesh_str_t about; /* the escalation's event, packed */
    mesh_str_t body;

    /* Of one to a channel. */
    mesh_chat_t chat;
    uint16_t    lane;   /* a hash of the channel's id */
    bool        urgent; /* it goes before others that wait for the channel */
} mesh_message_t;

typedef struct mesh_delivery_s mesh_delivery_t;

/* One attempt, in one block from malloc(). */
struct mesh_delivery_s {
    mesh_delivery_t *next;
    mesh_message_t   message;
    char             key[MESH_OUTBOX_KEY_LEN];
    uint32_t         attempt;

    /* Set by whoever makes the attempt. */
    unsigned status;    /* 0 if there was no answer */
    bool     withdrawn; /* it was broken off, through no fault of the target */

    mesh_chat_verdict_t verdict;

    char data[];
};


/* Adds the message of an escalation's event to one of its targets. */
void mesh_outbox_add(mesh_flow_t *flow, uint64_t event, size_t target,
                     const mesh_message_t *message);

/* The connection of a row; empty if it is gone. */
mesh_str_t mesh_outbox_connection(mesh_flow_t *flow, mesh_str_t key);

/*
 * Leases a row whose entry in the due index the caller has cancelled.  Returns
 * NULL if it must wait for its channel.
 */
mesh_delivery_t *mesh_outbox_take(mesh_flow_t *flow, mesh_str_t key,
                                  int32_t pid);

/* Likewise, but leaves the row for a moment. */
void mesh_outbox_postpone(mesh_flow_t *flow, mesh_str_t key);

/* For a clock that was set back: cuts a pause short, or starts a lease anew. */
void mesh_outbox_hasten(mesh_flow_t *flow, mesh_str_t key);

void mesh_outbox_report(mesh_flow_t *flow, const mesh_delivery_t *delivery);

/* Makes due what an earlier nginx left waiting, and what "pid" had leased. */
void mesh_outbox_wake(mesh_flow_t *flow, int32_t pid);


#endif /* MESH_FLOW_OUTBOX_H */
