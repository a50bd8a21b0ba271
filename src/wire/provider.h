/*
 * What the error replies of model providers say, beyond their status.
 */

#ifndef MESH_WIRE_PROVIDER_H
#define MESH_WIRE_PROVIDER_H


#include "base/time.h"


#define MESH_PROVIDER_BODY_MAX 65536 /* a longer error is not looked into */


typedef struct {
    mesh_str_t
        persistent;    /* a code that no retry cures, as a literal; or empty */
    mesh_msec_t delay; /* before a retry; -1 if it names none */
} mesh_provider_error_t;


/* "body" may be any bytes. */
mesh_provider_error_t mesh_provider_read(unsigned status, mesh_str_t body);


#endif /* MESH_WIRE_PROVIDER_H */
