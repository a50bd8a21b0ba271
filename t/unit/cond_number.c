#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/buf.h"
#include "policy/cond_number.h"


static mesh_cond_number_t
number(const char *text)
{
    mesh_cond_number_t n;

    assert_true(mesh_cond_number_parse(mesh_str(text), &n));

    return n;
}


/* Reads "head", a run of zeros, and "tail"; infinity if that is refused. */

static double
padded(const char *head, size_t zeros, const char *tail)
{
    bool               ok;
    mesh_buf_t         text = { 0 };
    mesh_cond_number_t n;

    mesh_buf_add_text(&text, head);

    while (zeros--) {
        mesh_buf_add_text(&text, "0");
    }

    mesh_buf_add_text(&text, tail);

    ok = mesh_cond_number_parse(mesh_buf_str(&text), &n);
    mesh_buf_free(&text);

    return ok ? n.real : INFINITY;
}


static void
test_reals_against_strtod(void **state)
{
    char       text[64];
    size_t     i;
    uint64_t   seed;
    mesh_buf_t out;

    for (i = 0, seed = 1; i < 50000; i++) {
        seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;

        out = mesh_buf_fixed(text, sizeof(text));
        mesh_buf_add_uint(&out, seed >> (40 + i % 24));
        mesh_buf_add_text(&out, i % 5 ? "." : ".00");
        mesh_buf_add_uint(&out, seed >> (i % 61));
        mesh_buf_printf(&out, "e%d",
                        i % 2 ? (int) (i % 47) - 23 : (int) (i % 631) - 340);

        if (number(text).real != strtod(text, NULL)) {
            fail_msg("%s is misread", text);
        }
    }
}


static void
test_long_reals(void **state)
{
    assert_true(padded("1", 100000, "e-100000") == 1);
    assert_true(padded("0.", 100000, "25e100001") == 2.5);
    assert_true(padded("0.", 100000, "1") == 0);
    assert_true(padded("1", 100000, ".0") == INFINITY);
    assert_true(padded("1e", 100000, "2") == 100);
    assert_true(padded("1e9", 100, "") == INFINITY);
    assert_true(padded("1e-9", 100, "") == 0);
    assert_true(padded("0e9", 100, "") == 0);

    /* halfway between two doubles, until the very last digit */
    assert_true(padded("9007199254740993.", 5000, "0") == 0x1p53);
    assert_true(padded("9007199254740993.", 5000, "1") == 0x1p53 + 2);
}


static void
test_order(void **state)
{
    size_t             i, k;
    mesh_cond_number_t a, b;

    /* rising; the two of a row are equal */
    static const char *const rows[][2] = {
        { "-1e30", "-1000000000000000019884624838656" },
        { "-1000000000000000000000000000000", NULL },
        { "-9223372036854775809", NULL },
        { "-9223372036854775808", "-9223372036854775808.0" },
        { "-9223372036854775807", NULL },
        { "-1.5", NULL },
        { "-1", "-1e0" },
        { "-0.5", NULL },
        { "-0", "-0.0" },
        { "5e-324", NULL },
        { "9007199254740992", "9007199254740993.0" },
        { "9007199254740993", NULL },
        { "9223372036854775807", NULL },
        { "9223372036854775808", "9223372036854775807.0" },
        { "18446744073709551615", NULL },
        { "18446744073709551616", "18446744073709551616.0" },
        { "18446744073709551617", NULL },
        { "1.7976931348623157e308", NULL },
    };

    for (i = 0; i < 2 * mesh_countof(rows); i++) {
        for (k = 0; k < 2 * mesh_countof(rows); k++) {
            if (rows[i / 2][i % 2] == NULL || rows[k / 2][k % 2] == NULL) {
                continue;
            }

            a = number(rows[i / 2][i % 2]);
            b = number(rows[k / 2][k % 2]);

            assert_int_equal(mesh_cond_number_compare(&a, &b),
                             (i / 2 > k / 2) - (i / 2 < k / 2));
        }
    }
}


static void
test_arithmetic(void **state)
{
    size_t             i;
    const char        *fault;
    mesh_cond_number_t a, b;

    /* a result as Python prints it, or a word of the fault */
    static const char *const cases[][4] = {
        { "9007199254740992", "+", "1", "9007199254740993" },
        { "0.1", "+", "0.2", "0.30000000000000004" },
        { "1", "-", "2.5", "-1.5" },
        { "3037000499", "*", "3037000499", "9223372030926249001" },
        { "7", "/", "2", "3.5" },
        { "6", "/", "-3", "-2.0" },
        { "9007199254740993", "/", "-3", "-3002399751580331.0" },
        { "1", "/", "9007199254740993", "1.1102230246251564e-16" },
        { "-7", "%", "3", "2" },
        { "7", "%", "-3", "-2" },
        { "-6", "%", "3", "0" },
        { "-7.5", "%", "2", "0.5" },
        { "7.5", "%", "-2", "-0.5" },
        { "1", "/", "0", "zero" },
        { "1", "%", "-0.0", "zero" },
        { "9223372036854775807", "+", "1", "too large" },
        { "-9223372036854775807", "-", "1", "too large" },
        { "3037000500", "*", "3037000500", "too large" },
        { "18446744073709551616", "%", "2", "too large" },
        { "1e308", "*", "10", "too large" },
        { "1", "/", "5e-324", "too large" },
    };

    for (i = 0; i < mesh_countof(cases); i++) {
        a = number(cases[i][0]);
        b = number(cases[i][2]);
        fault = mesh_cond_number_apply(&a, cases[i][1][0], &b);

        if (cases[i][3][0] > '9') {
            assert_true(fault != NULL && strstr(fault, cases[i][3]) != NULL);
            continue;
        }

        b = number(cases[i][3]);

        assert_null(fault);
        assert_int_equal(a.kind, b.kind);
        assert_int_equal(mesh_cond_number_compare(&a, &b), 0);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_reals_against_strtod),
        cmocka_unit_test(test_long_reals),
        cmocka_unit_test(test_order),
        cmocka_unit_test(test_arithmetic),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
