/*
 * Whether an action that the gateway took came off.  Each says on standard
 * error why not, or what is left undone.
 */

#ifndef MESH_CLI_VERDICT_H
#define MESH_CLI_VERDICT_H


#include "cli/cli.h"


mesh_exit_t mesh_verdict_replay(const json_t *letter);
mesh_exit_t mesh_verdict_rerun(const json_t *rerun);
mesh_exit_t mesh_verdict_tally(const json_t *tally);

/* A line on standard error, made of the reply's fields. */
void mesh_verdict_say(const char *format, const json_t *reply);

/* Fails an action that was meant for every gateway, and missed some. */
mesh_exit_t mesh_verdict_reach(const json_t *reply);


#endif /* MESH_CLI_VERDICT_H */
