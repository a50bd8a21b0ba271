/*
 * Spans as OTLP's JSON.  A request is its head, spans with commas between
 * them, and MESH_OTLP_TAIL.
 */

#ifndef MESH_WIRE_OTLP_H
#define MESH_WIRE_OTLP_H


#include "base/time.h"
#include "wire/trace.h"


#define MESH_OTLP_TAIL     "]}]}]}"
#define MESH_OTLP_TEXT_MAX 128 /* bytes; a longer text is cut */

/* With room for a character that straddles the limit. */
#define MESH_OTLP_UNQUOTED (MESH_OTLP_TEXT_MAX + 8)


typedef struct {
    mesh_trace_t trace;
    uint64_t     id;
    uint64_t     parent; /* 0 for a root */
    mesh_str_t   operation;
    mesh_str_t   subject; /* the rest of its name, if any */
    mesh_msec_t  start;
    mesh_msec_t  end;
    const char  *error; /* NULL unless it failed */

    mesh_trace_t link_trace;
    uint64_t     link; /* 0 for none */
} mesh_otlp_span_t;

/* A span that is being written.  Its attributes come first, then its events. */
typedef struct {
    mesh_buf_t *out;
    bool        listed; /* the open list of attributes has one */
    bool        events; /* that list is an event's */
} mesh_otlp_writer_t;


void mesh_otlp_head(mesh_buf_t *out, mesh_str_t service);

void mesh_otlp_begin(mesh_otlp_writer_t *w, mesh_buf_t *out,
                     const mesh_otlp_span_t *span);

/* Attributes, of the latest event if there is one.  An empty text is none. */
void mesh_otlp_text(mesh_otlp_writer_t *w, const char *key, mesh_str_t text);
void mesh_otlp_number(mesh_otlp_writer_t *w, const char *key, uint64_t number);
void mesh_otlp_flag(mesh_otlp_writer_t *w, const char *key, bool flag);

/* A text from a JSON string or number, as it was written; null is none. */
mesh_str_t mesh_otlp_unquote(mesh_str_t json, char out[MESH_OTLP_UNQUOTED]);

void mesh_otlp_event(mesh_otlp_writer_t *w, const char *name, mesh_msec_t time);
void mesh_otlp_end(mesh_otlp_writer_t *w);

/* Whether a request may be sent again; a status of 0 is no answer. */
bool mesh_otlp_is_retryable(unsigned status);


#endif /* MESH_WIRE_OTLP_H */
