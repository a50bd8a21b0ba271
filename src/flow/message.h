/*
 * A message from one gateway to another, sealed under the mesh secret: the
 * server that carries it can neither read it nor send it elsewhere.
 */

#ifndef MESH_FLOW_MESSAGE_H
#define MESH_FLOW_MESSAGE_H


#include "base/buf.h"
#include "wire/context.h"


#define MESH_MESSAGE_NAME_MAX 96


typedef struct {
    uint64_t    number; /* of the question, in the worker that asks it */
    uint8_t     topic;  /* 0 in an answer */
    uint8_t     empty;  /* an answer that says there is none */
    mesh_msec_t expires;
    mesh_str_t  to;   /* a gateway; for an answer, a worker */
    mesh_str_t  from; /* the worker that asks */
    mesh_str_t  text;
} mesh_message_t;


bool mesh_message_seal(const mesh_keyring_t *keyring,
                       const mesh_message_t *message, mesh_buf_t *out);

/* Its texts point into "memory", which is to be freed whatever the result. */
bool mesh_message_open(const mesh_keyring_t *keyring, mesh_str_t sealed,
                       mesh_message_t *message, mesh_buf_t *memory);


#endif /* MESH_FLOW_MESSAGE_H */
