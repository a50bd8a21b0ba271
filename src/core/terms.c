#include <endian.h>

#include "core/terms.h"


/* Up to here a double holds every whole number. */
#define MESH_TERMS_EXACT 9007199254740992.0


static uint64_t
mesh_terms_bits(double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof(bits));

    return bits;
}


void
mesh_terms_pack(char out[8], int64_t number)
{
    uint64_t bits;

    bits = htole64(mesh_terms_bits((double) number));
    memcpy(out, &bits, sizeof(bits));
}


int64_t
mesh_terms_unpack(const char in[8])
{
    double   number;
    uint64_t bits;

    memcpy(&bits, in, sizeof(bits));
    bits = le64toh(bits);
    memcpy(&number, &bits, sizeof(number));

    return number >= -MESH_TERMS_EXACT && number <= MESH_TERMS_EXACT
               ? (int64_t) number
               : 0;
}


static void
mesh_terms_write(mesh_terms_t *terms, mesh_verb_t verb, mesh_field_t field,
                 mesh_field_t plus, uint64_t bits)
{
    char *p;

    if (terms->buf.size - terms->buf.len < MESH_TERM_SIZE) {
        terms->buf.failed = true;
        return;
    }

    p = terms->buf.data + terms->buf.len;
    terms->buf.len += MESH_TERM_SIZE;

    p[0] = (char) verb;
    p[1] = (char) field;
    p[2] = (char) plus;

    bits = htole64(bits);
    memcpy(p + 3, &bits, sizeof(bits));
}


void
mesh_terms_relate(mesh_terms_t *terms, mesh_verb_t verb, mesh_field_t field,
                  mesh_field_t plus, int64_t value)
{
    mesh_terms_write(terms, verb, field, plus, mesh_terms_bits((double) value));
}


void
mesh_terms_put(mesh_terms_t *terms, mesh_verb_t verb, mesh_field_t field,
               int64_t value)
{
    bool id;

    id = field == MESH_FIELD_GENERATION || field == MESH_FIELD_CREATOR
         || field == MESH_FIELD_PROBE;

    mesh_terms_write(terms, verb, field, MESH_FIELD_NONE,
                     id ? (uint64_t) value : mesh_terms_bits((double) value));
}


void
mesh_terms_scale(mesh_terms_t *terms, mesh_field_t field, double factor)
{
    mesh_terms_write(terms, MESH_SCALE, field, MESH_FIELD_NONE,
                     mesh_terms_bits(factor));
}


void
mesh_terms_end(mesh_terms_t *terms)
{
    mesh_terms_put(terms, MESH_END, MESH_FIELD_NONE, 0);
}


void
mesh_terms_bind(mesh_terms_t *terms, mesh_field_t field, uint64_t key,
                bool of_turn)
{
    mesh_terms_write(terms, MESH_BIND, field,
                     of_turn ? MESH_FIELD_CHARGED : MESH_FIELD_NONE, key);
}


void
mesh_terms_charge_turn(mesh_terms_t *terms, uint32_t turn, bool latest)
{
    mesh_terms_relate(terms, MESH_SET, MESH_FIELD_CHARGED,
                      latest ? MESH_FIELD_TURN : MESH_FIELD_NONE, turn);
    mesh_terms_relate(terms, MESH_RAISE_TO, MESH_FIELD_CHARGED, MESH_FIELD_TURN,
                      1 - MESH_SESSION_TURNS);

    mesh_terms_bind(terms, MESH_FIELD_OTHER, MESH_COUNTER_OLDEST, false);
    mesh_terms_relate(terms, MESH_RAISE_TO, MESH_FIELD_CHARGED,
                      MESH_FIELD_OTHER, 0);
}


void
mesh_terms_forget(mesh_terms_t *terms)
{
    mesh_terms_charge_turn(terms, 0, false);
    mesh_terms_relate(terms, MESH_FORGET, MESH_FIELD_NONE, MESH_FIELD_CHARGED,
                      0);
}


void
mesh_terms_begin(mesh_terms_t *terms, const mesh_session_head_t *head)
{
    mesh_terms_put(terms, MESH_IF_IS, MESH_FIELD_GENERATION, 0);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_GENERATION,
                   (int64_t) head->generation);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_CREATOR,
                   (int64_t) head->creator);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_CREATED, head->created);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_UPDATED, head->updated);
    mesh_terms_end(terms);
}


void
mesh_terms_clear(mesh_terms_t *terms, const mesh_session_head_t *seen)
{
    mesh_terms_put(terms, MESH_MUST_BE, MESH_FIELD_GENERATION,
                   (int64_t) seen->generation);
    mesh_terms_put(terms, MESH_MUST_BE, MESH_FIELD_UPDATED, seen->updated);
    mesh_terms_put(terms, MESH_CLEAR, MESH_FIELD_NONE, 0);
}


void
mesh_terms_set_breaker(mesh_terms_t *terms, const mesh_breaker_t *breaker,
                       int forced)
{
    mesh_msec_t shift;

    shift = breaker->open ? terms->now.wall - terms->now.mono : 0;

    mesh_terms_put(terms, MESH_SET, MESH_FIELD_PROBE, (int64_t) breaker->probe);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_OPENED, breaker->opened + shift);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_LEASE, breaker->lease + shift);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_EPOCH, breaker->epoch);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_FAILURES, breaker->failures);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_OPEN, breaker->open);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_FORCED,
                   breaker->forced ? forced : 0);
    mesh_terms_put(terms, MESH_SET, MESH_FIELD_OBSERVED, breaker->observed);
}
