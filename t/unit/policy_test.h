/*
 * What the tests of the policy loader share.  Each load replaces "policy", and
 * "said", which has a "line:column: level: message" line for each note.
 */

#ifndef MESH_T_POLICY_TEST_H
#define MESH_T_POLICY_TEST_H


#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "policy/policy.h"


/* The end of a file that gets no warning; what follows it belongs to "a". */
#define QUIET_MESH "entry_points: [a]\nagents:\n  a:\n"


static mesh_policy_t *policy;
static char           said[65536];
static size_t         said_len;
static size_t         nsaid;


static inline void
collect(void *data, bool error, mesh_mark_t mark, const char *message)
{
    mesh_buf_t buf;

    buf = mesh_buf_fixed(said + said_len, sizeof(said) - said_len);
    mesh_buf_printf(&buf, "%u:%u: %s: %s\n", mark.line, mark.column,
                    error ? "error" : "warning", message);
    assert_false(buf.failed);

    said_len += buf.len;
    nsaid++;
}


static inline int
unload(void **state)
{
    mesh_policy_free(policy);

    policy = NULL;
    said[0] = '\0';
    said_len = nsaid = 0;

    return 0;
}


static inline void
parse(mesh_str_t yaml)
{
    unload(NULL);
    policy = mesh_policy_parse(yaml, collect, NULL);

    assert_int_equal(policy == NULL, strstr(said, ": error: ") != NULL);
}


/* Parses a generated file, and frees it. */

static inline void
parse_buf(mesh_buf_t *yaml)
{
    assert_false(yaml->failed);
    parse(mesh_buf_str(yaml));
    mesh_buf_free(yaml);
}


static inline void
says(const char *part)
{
    if (strstr(said, part) == NULL) {
        fail_msg("expected <%s> among:\n%s", part, said);
    }
}


static inline void
loads(const char *yaml)
{
    parse(mesh_str(yaml));

    if (policy == NULL) {
        fail_msg("%s\nwas refused:\n%s", yaml, said);
    }
}


static inline void
loads_quietly(const char *yaml)
{
    loads(yaml);
    assert_string_equal(said, "");
}


static inline void
warns(const char *yaml, const char *part)
{
    loads(yaml);
    says(part);
}


static inline void
refuses(const char *yaml, const char *part)
{
    parse(mesh_str(yaml));
    says(part);
    assert_null(policy);
}


static inline const mesh_agent_t *
agent(const char *name)
{
    const mesh_agent_t *found;

    found = mesh_policy_agent(policy, mesh_str(name));
    assert_non_null(found);

    return found;
}


#endif /* MESH_T_POLICY_TEST_H */
