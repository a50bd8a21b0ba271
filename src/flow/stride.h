/*
 * A stride: taking a run as far as it can go now, and saying where it stands.
 */

#ifndef MESH_FLOW_STRIDE_H
#define MESH_FLOW_STRIDE_H


#include "flow/course.h"


/* It also saves the run. */
void mesh_stride_take(mesh_course_t *course);


#endif /* MESH_FLOW_STRIDE_H */
