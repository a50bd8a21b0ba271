/*
 * The lines of a file of tokens, and what their scopes allow.
 */

#include "unit_test.h"

#include "api/tokens.h"


static mesh_scope_t
scope_of(const char *line)
{
    mesh_token_t token;

    assert_null(mesh_tokens_parse(mesh_str(line), &token));

    return token.scope;
}


static void
test_a_scope_decides_its_skills(void **state)
{
    static const struct {
        const char *line;
        const char *skill;
        bool        may;
    } cases[] = {
        { "ada:t", "finance", true },
        { "ada:t", "", true },
        { "ada:t:", "", true },
        { "ada:t:read", "read", false },
        { "ada:t:read", "", false },
        { "ada:t:review=finance,tax", "finance", true },
        { "ada:t:review=finance,tax", "tax", true },
        { "ada:t:review=finance,tax", "fin", false },
        { "ada:t:review=finance,tax", "Finance", false },
        { "ada:t:review=finance,tax", "finance,tax", false },
        { "ada:t:review=finance,tax", "", false },
        { "ada : t : review= tax law , ,eu:vat=1,", "tax law", true },
        { "ada : t : review= tax law , ,eu:vat=1,", "eu:vat=1", true },
        { "ada : t : review= tax law , ,eu:vat=1,", "", false },
        { "ada:t:review=", "", false },
    };

    size_t       i;
    mesh_scope_t scope;

    for (i = 0; i < mesh_countof(cases); i++) {
        scope = scope_of(cases[i].line);

        if (mesh_tokens_may_decide(&scope, mesh_str(cases[i].skill))
            != cases[i].may) {
            fail_msg("\"%s\" for \"%s\"", cases[i].line, cases[i].skill);
        }
    }
}


static void
test_a_scope_is_one_of_three(void **state)
{
    mesh_token_t token;

    assert_int_equal(scope_of("ada:t").kind, MESH_SCOPE_ALL);
    assert_int_equal(scope_of("ada:t:read").kind, MESH_SCOPE_READ);
    assert_int_equal(scope_of("ada:t:review=").kind, MESH_SCOPE_REVIEW);
    assert_int_equal(scope_of("ada:t:review=read").kind, MESH_SCOPE_REVIEW);

    assert_non_null(mesh_tokens_parse(mesh_str("ada:t:review"), &token));
    assert_non_null(mesh_tokens_parse(mesh_str("ada:t:read=tax"), &token));
}


int
main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_scope_decides_its_skills),
        cmocka_unit_test(test_a_scope_is_one_of_three),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
