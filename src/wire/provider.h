/*
 * What the error replies of model providers say, beyond their status.
 */

#ifndef MESH_WIRE_PROVIDER_H
#define MESH_WIRE_PROVIDER_H


#include "base/time.h"


#define MESH_PROVIDER_BODY_MAX 65536 /* a longer error is not looked into */


typedef struct {
    mesh_str_t  persistent; /* a literal code that no retry cures; or empty */
    mesh_msec_t delay;      /* before a retry; -1 if it names none */
} mesh_provider_error_t;


/* "body" may be any bytes.  Under a status below 400 it says nothing. */
mesh_provider_error_t mesh_provider_read(unsigned status, mesh_str_t body);

/*
 * The delay that the headers "Retry-After" and "retry-after-ms" ask for, of
 * which the second wins; -1 if neither is usable.  An absent one is empty.
 */
mesh_msec_t mesh_provider_retry_after(mesh_str_t  retry_after,
                                      mesh_str_t  retry_after_ms,
                                      mesh_msec_t wall);


#endif /* MESH_WIRE_PROVIDER_H */
