/*
 * Conditions.  The input is a condition, and then a handoff.
 */

#include "fuzz.h"

#include "policy/cond.h"


typedef struct {
    bool compiled;
    bool holds;
    bool fires;
    bool doubtful; /* it was not decided by its own logic */
} outcome_t;


static outcome_t
evaluate(mesh_str_t text, mesh_str_t body)
{
    outcome_t           outcome = { 0 };
    mesh_buf_t          why = { 0 };
    mesh_arena_t        arena = { 0 };
    mesh_json_scan_t    scan;
    mesh_cond_error_t   error = { 0 };
    const mesh_cond_t  *cond;
    mesh_json_fields_t *fields;

    fields = mesh_json_fields_create(&arena);
    cond = mesh_cond_compile(&arena, text, fields, &error);

    if (cond == NULL) {
        check(error.offset <= text.len && error.message[0] != '\0');
        check(memchr(error.message, '\0', sizeof(error.message)) != NULL);

        mesh_arena_free(&arena);
        return outcome;
    }

    mesh_json_scan_init(&scan, fields, mesh_str(""), body);
    mesh_json_scan_run(&scan, SIZE_MAX);

    outcome.compiled = true;
    outcome.holds = mesh_cond_holds(cond, &scan, &why);
    outcome.doubtful = fuzz_take(&why).len != 0;
    outcome.fires = mesh_cond_fires(cond, &scan, &why);

    check(outcome.fires || fuzz_take(&why).len == 0);
    check(outcome.holds == mesh_cond_holds(cond, &scan, NULL));
    check(outcome.fires == mesh_cond_fires(cond, &scan, NULL));
    check(outcome.holds || !mesh_cond_always(cond));
    check(!outcome.holds || scan.rc == MESH_JSON_OK || mesh_cond_always(cond));

    /* doubt never opens an edge, and always fires a guard */

    check(!(outcome.holds && outcome.doubtful));
    check(outcome.fires || !(outcome.holds || outcome.doubtful));

    outcome.doubtful |= scan.rc != MESH_JSON_OK;

    mesh_buf_free(&why);
    mesh_arena_free(&arena);

    return outcome;
}


static void
fuzz(mesh_str_t input)
{
    outcome_t  plain, negated;
    mesh_buf_t out = { 0 };
    mesh_str_t text;

    text = fuzz_part(&input);
    plain = evaluate(text, input);

    /* inside brackets, these two are an empty list and a field */

    if (!plain.compiled || mesh_str_trim(text).len == 0
        || mesh_str_caseeq(mesh_str_trim(text), mesh_str("always")))
    {
        return;
    }

    mesh_buf_printf(&out, "not (%.*s)", MESH_FMT(text));
    negated = evaluate(fuzz_take(&out), input);

    if (negated.compiled) {
        check(negated.doubtful == plain.doubtful);
        check(plain.doubtful || negated.holds != plain.holds);
    }
}
