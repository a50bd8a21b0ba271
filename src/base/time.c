#include <stdio.h>
#include <time.h>

#include "base/time.h"


#define MESH_TIME_LONGEST (36500 * MESH_DAY)


static const struct {
    mesh_str_t  name;
    mesh_msec_t scale;
} mesh_time_units[] = {
    { MESH_STR("ms"), 1 },
    { MESH_STR("s"), MESH_SECOND },
    { MESH_STR("m"), MESH_MINUTE },
    { MESH_STR("h"), MESH_HOUR },
    { MESH_STR("d"), MESH_DAY },
    { MESH_STR("w"), 7 * MESH_DAY },
    { MESH_STR("M"), 30 * MESH_DAY },
    { MESH_STR("y"), 365 * MESH_DAY },
};


mesh_str_t
mesh_time_format(mesh_msec_t wall, char *out)
{
    size_t    n;
    time_t    seconds;
    struct tm tm;

    seconds = (time_t) (wall / MESH_SECOND);
    out[0] = '\0';

    if (wall < 0 || gmtime_r(&seconds, &tm) == NULL) {
        return mesh_str(out);
    }

    n = strftime(out, sizeof("2026-01-02T03:04:05"), "%Y-%m-%dT%H:%M:%S", &tm);

    (void) snprintf(out + n, sizeof(".678Z"), ".%03uZ",
                    (unsigned) ((uint64_t) wall % 1000));

    return mesh_str(out);
}


static bool
mesh_time_at_digit(const mesh_str_t *s)
{
    return s->len && s->data[0] >= '0' && s->data[0] <= '9';
}


/* Consumes one byte, if it is among "set". */

static bool
mesh_time_take(mesh_str_t *s, const char *set)
{
    if (s->len == 0 || s->data[0] == '\0' || strchr(set, s->data[0]) == NULL) {
        return false;
    }

    s->data++;
    s->len--;

    return true;
}


static bool
mesh_time_take_number(mesh_str_t *s, size_t digits, int max, int *value)
{
    for (*value = 0; digits; digits--, s->data++, s->len--) {
        if (!mesh_time_at_digit(s)) {
            return false;
        }

        *value = *value * 10 + (s->data[0] - '0');
    }

    return *value <= max;
}


/* Consumes an optional ".digits", and returns that share of "scale". */

static mesh_msec_t
mesh_time_take_fraction(mesh_str_t *s, mesh_msec_t scale)
{
    mesh_msec_t sum;

    sum = 0;

    if (mesh_time_take(s, ".")) {
        for (/* void */; mesh_time_at_digit(s); s->data++, s->len--) {
            scale /= 10;
            sum += (s->data[0] - '0') * scale;
        }
    }

    return sum;
}


static bool
mesh_time_take_offset(mesh_str_t *s, mesh_msec_t *offset)
{
    int  hours, minutes;
    bool west;

    *offset = 0;

    if (mesh_time_take(s, "Zz")) {
        return true;
    }

    west = mesh_time_take(s, "-");

    /* a "+" that was not escaped in a query string arrives as a space */

    if ((!west && !mesh_time_take(s, "+ "))
        || !mesh_time_take_number(s, 2, 23, &hours) || !mesh_time_take(s, ":")
        || !mesh_time_take_number(s, 2, 59, &minutes))
    {
        return false;
    }

    *offset = (hours * MESH_HOUR + minutes * MESH_MINUTE) * (west ? -1 : 1);

    return true;
}


bool
mesh_time_parse(mesh_str_t s, mesh_msec_t *wall)
{
    int         day;
    struct tm   tm = { 0 };
    mesh_msec_t fraction, offset;

    if (!mesh_time_take_number(&s, 4, 9999, &tm.tm_year)
        || !mesh_time_take(&s, "-")
        || !mesh_time_take_number(&s, 2, 12, &tm.tm_mon)
        || !mesh_time_take(&s, "-")
        || !mesh_time_take_number(&s, 2, 31, &tm.tm_mday)
        || !mesh_time_take(&s, "Tt ")
        || !mesh_time_take_number(&s, 2, 23, &tm.tm_hour)
        || !mesh_time_take(&s, ":")
        || !mesh_time_take_number(&s, 2, 59, &tm.tm_min)
        || !mesh_time_take(&s, ":")
        || !mesh_time_take_number(&s, 2, 60, &tm.tm_sec))
    {
        return false;
    }

    fraction = mesh_time_take_fraction(&s, MESH_SECOND);

    if (!mesh_time_take_offset(&s, &offset) || s.len != 0 || tm.tm_mon == 0
        || tm.tm_mday == 0)
    {
        return false;
    }

    tm.tm_year -= 1900;
    tm.tm_mon -= 1;

    /* a leap second must not carry the date over, as a day too many does */
    tm.tm_sec = mesh_min(tm.tm_sec, 59);
    day = tm.tm_mday;

    *wall = (mesh_msec_t) timegm(&tm) * MESH_SECOND + fraction - offset;

    return tm.tm_mday == day;
}


/* Consumes a unit; a number with none, which must come last, is seconds. */

static mesh_msec_t
mesh_time_take_unit(mesh_str_t *s)
{
    size_t i;

    for (i = 0; i < mesh_countof(mesh_time_units); i++) {
        if (mesh_str_starts(*s, mesh_time_units[i].name)) {
            s->data += mesh_time_units[i].name.len;
            s->len -= mesh_time_units[i].name.len;

            return mesh_time_units[i].scale;
        }
    }

    return s->len == 0 ? MESH_SECOND : 0;
}


bool
mesh_time_parse_duration(mesh_str_t s, mesh_msec_t *duration)
{
    mesh_msec_t whole, millionths, scale;

    *duration = 0;
    s = mesh_str_trim(s);

    do {
        if (!mesh_time_at_digit(&s)) {
            return false;
        }

        for (whole = 0; mesh_time_at_digit(&s); s.data++, s.len--) {
            whole = whole * 10 + (s.data[0] - '0');

            if (whole > MESH_TIME_LONGEST) {
                return false;
            }
        }

        millionths = mesh_time_take_fraction(&s, 1000000);
        scale = mesh_time_take_unit(&s);

        if (scale == 0 || whole > (MESH_TIME_LONGEST - *duration) / scale) {
            return false;
        }

        *duration += whole * scale + millionths * scale / 1000000;
        s = mesh_str_trim(s);

    } while (s.len);

    return true;
}
