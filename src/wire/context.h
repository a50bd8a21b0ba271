/*
 * The context: a signed token that proves a hop's caller, session, depth and
 * parent call.  It is not encrypted, and holds nothing that the agent is not
 * also told in headers.  Its text is base64url, which baggage carries as it is.
 */

#ifndef MESH_WIRE_CONTEXT_H
#define MESH_WIRE_CONTEXT_H


#include "base/encode.h"
#include "base/mac.h"
#include "base/time.h"
#include "wire/trace.h"


#define MESH_CONTEXT_ID_MAX 128 /* bytes, of each of its three texts */
#define MESH_CONTEXT_MAX    464 /* bytes, before encoding */


typedef struct {
    uint64_t     generation; /* of the session */
    uint64_t     call;       /* that it was handed over with */
    uint32_t     slot;       /* where that call is, while in flight */
    uint32_t     turn;
    uint32_t     depth;
    mesh_msec_t  issued;
    mesh_trace_t trace;
    mesh_str_t   agent; /* that it was handed to */
    mesh_str_t   session;
    mesh_str_t   correlation;
} mesh_context_t;

/* The first key signs; all verify. */
typedef struct {
    const mesh_mac_key_t *keys;
    size_t                nkeys;
} mesh_keyring_t;


/* The length of its token. */
size_t mesh_context_len(const mesh_context_t *context);

/* Returns false if a text is too long. */
bool mesh_context_seal(const mesh_context_t *context,
                       const mesh_keyring_t *keyring, char *token);

/* The context's texts point into "scratch", which needs the token's length. */
bool mesh_context_open(mesh_str_t token, const mesh_keyring_t *keyring,
                       char *scratch, mesh_context_t *context);

/* Whether a text has a context's form, whoever may have signed it. */
bool mesh_context_resembles(mesh_str_t token);


#endif /* MESH_WIRE_CONTEXT_H */
