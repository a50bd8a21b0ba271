/*
 * A survey, written as a mesh file.
 */

#ifndef MESH_CLI_DRAFT_H
#define MESH_CLI_DRAFT_H


#include "base/buf.h"
#include "cli/survey.h"


/* Its warnings go to standard error, and into its first comment. */
void mesh_draft_write(const mesh_survey_t *survey, mesh_buf_t *out);


#endif /* MESH_CLI_DRAFT_H */
