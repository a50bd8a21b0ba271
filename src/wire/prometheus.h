/*
 * Prometheus's text format, version 0.0.4.
 */

#ifndef MESH_WIRE_PROMETHEUS_H
#define MESH_WIRE_PROMETHEUS_H


#include "base/buf.h"


#define MESH_PROMETHEUS_TYPE "text/plain; version=0.0.4; charset=utf-8"

#define MESH_NO_LABELS ((const mesh_label_t[]){ { NULL, { 0, NULL } } })


/* A list of them ends with one that has no name. */
typedef struct {
    const char *name;
    mesh_str_t  value;
} mesh_label_t;

typedef struct {
    const char *name;
    const char *type;
    const char *help; /* one line, with no backslash */
} mesh_family_t;


void mesh_prometheus_family(mesh_buf_t *out, const mesh_family_t *family);

/* A label whose value is empty is left out, which means the same. */
void mesh_prometheus_sample(mesh_buf_t *out, const char *name,
                            const mesh_label_t *labels, uint64_t value);

/* The same, for a value that is given in milliseconds. */
void mesh_prometheus_seconds(mesh_buf_t *out, const char *name,
                             const mesh_label_t *labels, uint64_t msec);


#endif /* MESH_WIRE_PROMETHEUS_H */
