/*
 * Watching a reply as it passes, in constant memory, for what it says of its
 * own outcome and of the tokens that it cost.  It takes any bytes, cut
 * anywhere.
 */

#ifndef MESH_WIRE_WATCH_H
#define MESH_WIRE_WATCH_H


#include "wire/protocol.h"


typedef enum {
    MESH_REPORT_NONE = 0,  /* no failure */
    MESH_REPORT_FAILED,    /* by the agent's fault */
    MESH_REPORT_REJECTED,  /* by the caller's, or it was cancelled */
    MESH_REPORT_TOOL_ERROR /* MCP's isError, which may be either */
} mesh_report_t;

typedef struct {
    uint32_t input;  /* cached ones too */
    uint32_t output; /* reasoning too */
    uint32_t cached;
    uint32_t total;
} mesh_usage_t;

/* What a reply has said so far. */
typedef struct {
    mesh_report_t report;
    mesh_str_t    detail; /* of a failure: a literal */
    mesh_usage_t  usage;
    bool          final; /* a stream could end here; a plain one may go on */
} mesh_findings_t;

typedef struct mesh_watch_s mesh_watch_t;


size_t mesh_watch_size(void);

/* "events" says that the reply is an event stream, and not one JSON text. */
void mesh_watch_init(mesh_watch_t *watch, mesh_dialect_t dialect, bool events);

void mesh_watch_feed(mesh_watch_t *watch, mesh_str_t bytes);

const mesh_findings_t *mesh_watch_findings(const mesh_watch_t *watch);


#endif /* MESH_WIRE_WATCH_H */
