/*
 * MCP over streamable HTTP, in the revisions of 2025 and 2026.
 */

#ifndef MESH_WIRE_MCP_H
#define MESH_WIRE_MCP_H


#include "wire/protocol.h"


/* An envelope's form. */
enum {
    MESH_MCP_OTHER = 0,
    MESH_MCP_TOOL,
    MESH_MCP_RESOURCE,
    MESH_MCP_PROMPT
};

/* An envelope's essence. */
enum {
    MESH_MCP_OPERATION = 0,
    MESH_MCP_SUBJECT, /* a tool's or prompt's name, or a resource's URI */
    MESH_MCP_CONTENT,
    MESH_MCP_ANSWERS
};


extern const mesh_protocol_t mesh_mcp_protocol;


bool mesh_mcp_reply_output(mesh_str_t reply, bool events, mesh_buf_t *out);

mesh_answer_t mesh_mcp_reply_refuse(const mesh_envelope_t *envelope,
                                    const mesh_problem_t  *problem,
                                    mesh_buf_t            *out);

mesh_answer_t mesh_mcp_reply_respond(const mesh_envelope_t *envelope,
                                     mesh_str_t json, mesh_str_t call,
                                     mesh_buf_t *out);


#endif /* MESH_WIRE_MCP_H */
