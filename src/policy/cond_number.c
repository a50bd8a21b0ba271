#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/cond_number.h"


/* Past 768 digits, all that matters to a double is whether any is not zero. */
#define MESH_COND_DIGITS 800

/* More than the digits of any body can make up for. */
#define MESH_COND_MAX_EXPONENT 1000000000000000

#define mesh_cond_number_order(a, b) (((a) > (b)) - ((a) < (b)))


/* A number without its sign, as digits times a power of ten. */
typedef struct {
    size_t  len;
    int64_t exponent;
    char    digits[MESH_COND_DIGITS + sizeof("1e-9223372036854775808")];
} mesh_cond_decimal_t;


static const char mesh_cond_overflow[] = "a number is too large for arithmetic";

/* The powers of ten that a double holds exactly. */
static const double mesh_cond_tens[] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};


static int64_t
mesh_cond_number_exponent(const char *p, const char *end)
{
    bool    negative;
    int64_t n;

    negative = *p == '-';
    p += *p == '-' || *p == '+';

    for (n = 0; p < end && n < MESH_COND_MAX_EXPONENT; p++) {
        n = n * 10 + (*p - '0');
    }

    return negative ? -n : n;
}


static void
mesh_cond_number_split(mesh_str_t text, mesh_cond_decimal_t *d)
{
    bool        fraction, more;
    const char *p, *end;

    d->len = 0;
    d->exponent = 0;

    fraction = false;
    more = false;
    end = text.data + text.len;

    for (p = text.data; p < end && *p != 'e' && *p != 'E'; p++) {
        if (*p == '.') {
            fraction = true;
            continue;
        }

        d->exponent -= fraction;

        if (d->len == MESH_COND_DIGITS) {
            d->exponent++;
            more |= *p != '0';

        } else if (d->len || *p != '0') {
            d->digits[d->len++] = *p;
        }
    }

    if (more) {
        d->digits[d->len++] = '1';
        d->exponent--;
    }

    if (p < end) {
        d->exponent += mesh_cond_number_exponent(p + 1, end);
    }
}


static double
mesh_cond_number_real(mesh_str_t text)
{
    uint64_t            n;
    mesh_cond_decimal_t d;

    mesh_cond_number_split(text, &d);

    if (d.len == 0) {
        return 0;
    }

    /* one operation on two exact doubles is correctly rounded */

    if (FLT_EVAL_METHOD == 0 && d.len <= DBL_DIG
        && imaxabs(d.exponent) < (intmax_t) mesh_countof(mesh_cond_tens)
        && mesh_str_to_uint((mesh_str_t){ d.len, d.digits }, &n))
    {
        return d.exponent < 0 ? (double) n / mesh_cond_tens[-d.exponent]
                              : (double) n * mesh_cond_tens[d.exponent];
    }

    /* with no decimal point, the locale has no say */

    (void) snprintf(d.digits + d.len, sizeof(d.digits) - d.len, "e%" PRId64,
                    d.exponent);

    return strtod(d.digits, NULL);
}


bool
mesh_cond_number_parse(mesh_str_t text, mesh_cond_number_t *n)
{
    bool     negative;
    size_t   i;
    uint64_t whole;

    negative = text.data[0] == '-';
    text.data += negative;
    text.len -= negative;

    i = 0;

    while (i < text.len && text.data[i] >= '0' && text.data[i] <= '9') {
        i++;
    }

    if (i < text.len) {
        *n = (mesh_cond_number_t){ .kind = MESH_COND_REAL,
                                   .real = mesh_cond_number_real(text) };

        if (!isfinite(n->real)) {
            return false;
        }

    } else if (mesh_str_to_uint(text, &whole) && whole <= INT64_MAX) {
        *n = mesh_cond_number_of((int64_t) whole);

    } else {
        *n = (mesh_cond_number_t){ .kind = MESH_COND_HUGE, .digits = text };
    }

    if (negative) {
        mesh_cond_number_negate(n);
    }

    return true;
}


bool
mesh_cond_number_is_zero(const mesh_cond_number_t *n)
{
    return (n->kind == MESH_COND_INTEGER && n->integer == 0)
           || (n->kind == MESH_COND_REAL && n->real == 0);
}


void
mesh_cond_number_negate(mesh_cond_number_t *n)
{
    if (n->kind == MESH_COND_INTEGER) {
        n->integer = -n->integer;

    } else if (n->kind == MESH_COND_REAL) {
        n->real = -n->real;

    } else {
        n->negative = !n->negative;
    }
}


static int
mesh_cond_number_compare_huge(const mesh_cond_number_t *a,
                              const mesh_cond_number_t *b)
{
    int        sign, order;
    char       text[DBL_MAX_10_EXP + 2];
    mesh_str_t digits;

    sign = a->negative ? -1 : 1;

    if (b->kind == MESH_COND_HUGE && b->negative == a->negative) {
        digits = b->digits;

    } else if (b->kind == MESH_COND_REAL && b->real * sign >= 0x1p63) {
        /* so large a double is an integer, and prints exactly */
        (void) snprintf(text, sizeof(text), "%.0f", fabs(b->real));
        digits = mesh_str(text);

    } else {
        return sign;
    }

    if (a->digits.len != digits.len) {
        return sign * mesh_cond_number_order(a->digits.len, digits.len);
    }

    order = memcmp(a->digits.data, digits.data, digits.len);

    return sign * mesh_cond_number_order(order, 0);
}


/* Turning the integer into a double would round it. */

static int
mesh_cond_number_compare_mixed(int64_t a, double b)
{
    int64_t whole;

    if (fabs(b) >= 0x1p63) {
        return b < 0 ? 1 : -1;
    }

    whole = (int64_t) b;

    return a != whole ? mesh_cond_number_order(a, whole)
                      : mesh_cond_number_order((double) whole, b);
}


int
mesh_cond_number_compare(const mesh_cond_number_t *a,
                         const mesh_cond_number_t *b)
{
    if (a->kind == MESH_COND_HUGE) {
        return mesh_cond_number_compare_huge(a, b);
    }

    if (b->kind == MESH_COND_HUGE) {
        return -mesh_cond_number_compare_huge(b, a);
    }

    if (a->kind == MESH_COND_INTEGER) {
        return b->kind == MESH_COND_INTEGER
                   ? mesh_cond_number_order(a->integer, b->integer)
                   : mesh_cond_number_compare_mixed(a->integer, b->real);
    }

    return b->kind == MESH_COND_REAL
               ? mesh_cond_number_order(a->real, b->real)
               : -mesh_cond_number_compare_mixed(b->integer, a->real);
}


/* The double nearest to a / b, even where neither fits a double. */

static double
mesh_cond_number_divide(int64_t a, int64_t b)
{
    int      shift;
    double   result;
    uint64_t divisor, quotient, rest;

    divisor = (uint64_t) imaxabs(b);
    rest = (uint64_t) imaxabs(a);

    if (rest == 0 || (rest | divisor) >> DBL_MANT_DIG == 0) {
        return (double) a / (double) b;
    }

    quotient = rest / divisor;
    rest %= divisor;

    for (shift = 0; quotient >> 62 == 0; shift++) {
        quotient <<= 1;
        rest <<= 1;

        if (rest >= divisor) {
            quotient |= 1;
            rest -= divisor;
        }
    }

    /* the last bit tells a tie from a little more than one */
    result = ldexp((double) (quotient | (rest != 0)), -shift);

    return (a < 0) != (b < 0) ? -result : result;
}


static bool
mesh_cond_number_apply_integers(mesh_cond_number_t *a, char op, int64_t b)
{
    bool    overflow;
    int64_t n;

    switch (op) {

    case '+':
        overflow = __builtin_add_overflow(a->integer, b, &n);
        break;

    case '-':
        overflow = __builtin_sub_overflow(a->integer, b, &n);
        break;

    case '*':
        overflow = __builtin_mul_overflow(a->integer, b, &n);
        break;

    case '/':
        a->real = mesh_cond_number_divide(a->integer, b);
        a->kind = MESH_COND_REAL;
        return true;

    default:
        /* a remainder has the divisor's sign */
        overflow = false;
        n = a->integer % b;
        n += n != 0 && (n < 0) != (b < 0) ? b : 0;
    }

    a->integer = n;

    return !overflow && n != INT64_MIN;
}


static double
mesh_cond_number_apply_reals(double a, char op, double b)
{
    switch (op) {

    case '+':
        return a + b;

    case '-':
        return a - b;

    case '*':
        return a * b;

    case '/':
        return a / b;

    default:
        a = fmod(a, b);
        return a != 0 && (a < 0) != (b < 0) ? a + b : a;
    }
}


static double
mesh_cond_number_to_real(const mesh_cond_number_t *n)
{
    return n->kind == MESH_COND_REAL ? n->real : (double) n->integer;
}


const char *
mesh_cond_number_apply(mesh_cond_number_t *a, char op,
                       const mesh_cond_number_t *b)
{
    if ((op == '/' || op == '%') && mesh_cond_number_is_zero(b)) {
        return "division by zero";
    }

    if (a->kind == MESH_COND_HUGE || b->kind == MESH_COND_HUGE) {
        return mesh_cond_overflow;
    }

    if (a->kind == MESH_COND_INTEGER && b->kind == MESH_COND_INTEGER) {
        return mesh_cond_number_apply_integers(a, op, b->integer)
                   ? NULL
                   : mesh_cond_overflow;
    }

    a->real = mesh_cond_number_apply_reals(mesh_cond_number_to_real(a), op,
                                           mesh_cond_number_to_real(b));
    a->kind = MESH_COND_REAL;

    return isfinite(a->real) ? NULL : mesh_cond_overflow;
}
