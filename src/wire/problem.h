/*
 * RFC 9457 problem JSON.
 */

#ifndef MESH_WIRE_PROBLEM_H
#define MESH_WIRE_PROBLEM_H


#include "base/buf.h"


#define MESH_PROBLEM_TYPE "application/problem+json"


typedef struct {
    mesh_str_t code;
    mesh_str_t title;
    mesh_str_t detail;
    unsigned   status;

    /* The rest is written only for a refused call. */
    mesh_str_t call;
    mesh_str_t session;
    mesh_str_t cause;
    mesh_str_t ticket;
    bool       retryable;
    bool       limited;
    uint32_t   limit;
} mesh_problem_t;


/* At least as much as mesh_problem_write() writes. */
size_t mesh_problem_size(const mesh_problem_t *problem);

void mesh_problem_write(const mesh_problem_t *problem, mesh_buf_t *out);


#endif /* MESH_WIRE_PROBLEM_H */
