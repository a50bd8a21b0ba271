/*
 * Chat providers: the body that posts a message to each, and what its reply
 * means.
 */

#ifndef MESH_WIRE_CHAT_H
#define MESH_WIRE_CHAT_H


#include "base/buf.h"
#include "base/time.h"


/* Stores keep these numbers. */
typedef enum {
    MESH_CHAT_NONE = 0, /* a plain webhook */
    MESH_CHAT_SLACK,
    MESH_CHAT_DISCORD,
    MESH_CHAT_TEAMS,
    MESH_CHAT_TELEGRAM,

    MESH_CHATS
} mesh_chat_t;

/* A message in the making.  Set the first two, zero the rest, free "buf". */
typedef struct {
    mesh_chat_t chat;
    mesh_str_t  link; /* the one value that is shown as a link; or empty */
    mesh_buf_t  buf;
    size_t      units; /* of UTF-16, which is what providers count */
    bool        cut;
    bool        linked;
} mesh_chat_text_t;

/* What a reply says of a message. */
typedef struct {
    bool        failed;
    bool        permanent; /* no retry cures it */
    mesh_msec_t wait;      /* that is asked for, before the next message */
    char        error[96]; /* in the provider's words, if it has any */
} mesh_chat_verdict_t;


/* In any case; MESH_CHAT_NONE if there is no such provider. */
mesh_chat_t mesh_chat_find(mesh_str_t name);
mesh_str_t  mesh_chat_name(mesh_chat_t chat);

/* Whether the body names the channel; else the connection's URL does. */
bool mesh_chat_needs_channel(mesh_chat_t chat);

/* Adds the operator's words, which may hold the provider's markup. */
void mesh_chat_add_own(mesh_chat_text_t *text, mesh_str_t words);

/* Adds anyone else's, so that they show as they are and notify nobody. */
void mesh_chat_add_value(mesh_chat_text_t *text, mesh_str_t value);

/* Writes the body of the request, as JSON. */
void mesh_chat_write(const mesh_chat_text_t *text, mesh_str_t channel,
                     mesh_buf_t *out);

/* "verdict" comes zeroed, but for the wait that a header has asked for. */
void mesh_chat_judge(mesh_chat_t chat, unsigned status, mesh_str_t body,
                     mesh_chat_verdict_t *verdict);


#endif /* MESH_WIRE_CHAT_H */
