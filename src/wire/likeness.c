/*
 * A body is digested in a canonical form.  Strings, keys and numbers stay as
 * they are written, since parsers differ on what two spellings mean.
 */

#include <stdlib.h>

#include "base/mac.h"
#include "wire/json_pick.h"
#include "wire/json_text.h"
#include "wire/json_value.h"
#include "wire/likeness.h"


/* Each level is one more pass; what lies deeper stays as it is written. */
#define MESH_LIKENESS_DEPTH 24


typedef enum {
    MESH_LIKENESS_WAY = 0, /* an object with something to set aside */
    MESH_LIKENESS_BAG,     /* the same, and as good as absent once empty */
    MESH_LIKENESS_BLANK,   /* only its presence counts */
    MESH_LIKENESS_DROP
} mesh_likeness_role_t;

typedef struct mesh_likeness_aside_s mesh_likeness_aside_t;

/* A list ends with an entry without a key, and goes on "inside" that one. */
struct mesh_likeness_aside_s {
    const char                  *key;
    mesh_likeness_role_t         role;
    const mesh_likeness_aside_t *inside;
};

typedef struct {
    uint64_t    rank;
    const char *start;
} mesh_likeness_member_t;

typedef struct {
    mesh_buf_t text;
    mesh_buf_t members; /* a stack, of those of the open objects */
    unsigned   levels;  /* that may yet be put in order */
} mesh_likeness_form_t;


static void mesh_likeness_write(mesh_likeness_form_t        *form,
                                mesh_json_value_t            value,
                                const mesh_likeness_aside_t *asides);


static const mesh_likeness_aside_t mesh_likeness_trace[] = {
    { "traceparent", MESH_LIKENESS_DROP, NULL },
    { "tracestate", MESH_LIKENESS_DROP, NULL },
    { "baggage", MESH_LIKENESS_DROP, NULL },
    { 0 },
};

static const mesh_likeness_aside_t mesh_likeness_meta[] = {
    { "progressToken", MESH_LIKENESS_DROP, NULL },
    { .inside = mesh_likeness_trace },
};

static const mesh_likeness_aside_t mesh_likeness_message[] = {
    { "messageId", MESH_LIKENESS_DROP, NULL },
    { "message_id", MESH_LIKENESS_DROP, NULL },
    { "metadata", MESH_LIKENESS_BAG, mesh_likeness_trace },
    { 0 },
};

/* Also the body of a REST request, whose "id" would be a task's. */
static const mesh_likeness_aside_t mesh_likeness_params[] = {
    { "message", MESH_LIKENESS_WAY, mesh_likeness_message },
    { "request", MESH_LIKENESS_WAY, mesh_likeness_message },
    { "metadata", MESH_LIKENESS_BAG, mesh_likeness_trace },
    { "_meta", MESH_LIKENESS_BAG, mesh_likeness_meta },
    { 0 },
};

static const mesh_likeness_aside_t mesh_likeness_rpc[] = {
    { "id", MESH_LIKENESS_BLANK, NULL },
    { "params", MESH_LIKENESS_WAY, mesh_likeness_params },
    { 0 },
};


/* The digest so far has a fixed length, so no two series of texts run alike. */

void
mesh_likeness_add(mesh_likeness_t *likeness, mesh_str_t text)
{
    mesh_mac_digest(mesh_bytes_of(likeness->bytes), text, likeness->bytes,
                    MESH_LIKENESS_LEN);
}


/* A letter or digit in the one case that it folds to; else 0. */

static uint32_t
mesh_likeness_fold(uint32_t c)
{
    switch (c) {

    case 0x0130: /* the Turkish pair */
    case 0x0131:
        return 'i';

    case 0x017f: /* long s */
        return 's';

    case 0x212a: /* Kelvin */
        return 'k';

    default:
        break;
    }

    if (c >= 'A' && c <= 'Z') {
        return c | 0x20;
    }

    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : 0;
}


/*
 * Keys that some parser takes for one have the same rank, and so keep their
 * order: it may ignore case and punctuation, or stop at a NUL.
 */

static uint64_t
mesh_likeness_rank(mesh_str_t key)
{
    uint32_t c;
    uint64_t rank;

    rank = 0;

    while (key.len && (c = mesh_json_text_next(&key, true)) != 0) {
        c = mesh_likeness_fold(c);
        rank = c ? rank * 131 + c : rank;
    }

    return rank;
}


static int
mesh_likeness_compare(const void *one, const void *other)
{
    const mesh_likeness_member_t *a = one, *b = other;

    if (a->rank != b->rank) {
        return a->rank < b->rank ? -1 : 1;
    }

    return (a->start > b->start) - (a->start < b->start);
}


/* An id or a trace is a string or a number: nothing else is set aside. */

static const mesh_likeness_aside_t *
mesh_likeness_find(const mesh_likeness_aside_t *aside, mesh_json_value_t key,
                   mesh_json_type_t type)
{
    bool scalar;

    scalar = type == MESH_JSON_STRING || type == MESH_JSON_NUMBER;

    while (aside != NULL) {
        if (aside->key == NULL) {
            aside = aside->inside;

        } else if (mesh_str_is(mesh_json_text_of(key.raw), aside->key)) {
            return (aside->inside ? type == MESH_JSON_OBJECT : scalar) ? aside
                                                                       : NULL;

        } else {
            aside++;
        }
    }

    return NULL;
}


/* Takes the next of "members"; false if there is none. */

static bool
mesh_likeness_write_member(mesh_likeness_form_t *form, mesh_str_t *members,
                           const mesh_likeness_aside_t *asides)
{
    size_t                       start, opening;
    mesh_json_value_t            key, value;
    const mesh_likeness_aside_t *aside;

    if (!mesh_json_value_next(members, &key)
        || !mesh_json_value_next(members, &value))
    {
        return false;
    }

    aside = mesh_likeness_find(asides, key, value.type);

    if (aside != NULL && aside->role == MESH_LIKENESS_DROP) {
        return true;
    }

    start = form->text.len;

    mesh_buf_add_str(&form->text, key.raw);
    mesh_buf_add_text(&form->text, ":");

    opening = form->text.len;

    if (aside == NULL || aside->role != MESH_LIKENESS_BLANK) {
        mesh_likeness_write(form, value, aside ? aside->inside : NULL);
    }

    if (aside != NULL && aside->role == MESH_LIKENESS_BAG
        && form->text.len - opening == sizeof("{}") - 1)
    {
        form->text.len = start;
        return true;
    }

    mesh_buf_add_text(&form->text, ",");

    return true;
}


static void
mesh_likeness_write_sorted(mesh_likeness_form_t *form, mesh_str_t members,
                           const mesh_likeness_aside_t *asides)
{
    size_t                 base, top, at;
    const char            *end;
    mesh_json_value_t      key, value;
    mesh_likeness_member_t member;

    base = form->members.len;
    end = members.data + members.len;

    while (mesh_json_value_next(&members, &key)
           && mesh_json_value_next(&members, &value))
    {
        member.rank = mesh_likeness_rank(mesh_json_text_of(key.raw));
        member.start = key.raw.data;

        mesh_buf_add(&form->members, &member, sizeof(member));
    }

    top = form->members.len;

    if (form->members.failed || top == base) {
        return;
    }

    qsort(form->members.data + base, (top - base) / sizeof(member),
          sizeof(member), mesh_likeness_compare);

    for (at = base; at < top; at += sizeof(member)) {
        memcpy(&member, form->members.data + at, sizeof(member));
        members = (mesh_str_t){ (size_t) (end - member.start), member.start };

        mesh_likeness_write_member(form, &members, asides);
    }

    form->members.len = base;
}


static void
mesh_likeness_write(mesh_likeness_form_t *form, mesh_json_value_t value,
                    const mesh_likeness_aside_t *asides)
{
    mesh_str_t        items;
    mesh_json_value_t item;

    if (value.type < MESH_JSON_ARRAY || (form->levels == 0 && asides == NULL)) {
        mesh_buf_add_str(&form->text, value.raw);
        return;
    }

    items = mesh_json_value_items(value.raw);

    mesh_buf_add(&form->text, value.raw.data, 1);

    if (form->levels == 0) {
        while (mesh_likeness_write_member(form, &items, asides)) {
            /* void */
        }

    } else if (value.type == MESH_JSON_OBJECT) {
        form->levels--;
        mesh_likeness_write_sorted(form, items, asides);
        form->levels++;

    } else {
        form->levels--;

        while (mesh_json_value_next(&items, &item)) {
            mesh_likeness_write(form, item, NULL);
            mesh_buf_add_text(&form->text, ",");
        }

        form->levels++;
    }

    mesh_buf_add(&form->text, value.raw.data + value.raw.len - 1, 1);
}


bool
mesh_likeness_add_body(mesh_likeness_t *likeness, mesh_str_t body,
                       bool envelope)
{
    bool                         loose, done;
    mesh_json_value_t            root = { 0 };
    mesh_likeness_form_t         form = { 0 };
    const mesh_likeness_aside_t *asides;

    loose = body.len <= MESH_LIKENESS_LOOSE;

    if (loose || envelope) {
        root = mesh_json_pick_root(body);
    }

    if (root.type == MESH_JSON_ABSENT) {
        mesh_likeness_add(likeness, mesh_str("bytes"));
        mesh_likeness_add(likeness, body);
        return true;
    }

    asides = NULL;

    if (envelope && root.type == MESH_JSON_OBJECT) {
        asides = mesh_json_pick_member(root, "method").type
                     ? mesh_likeness_rpc
                     : mesh_likeness_params;
    }

    form.levels = loose ? MESH_LIKENESS_DEPTH : 0;

    mesh_likeness_write(&form, root, asides);

    mesh_likeness_add(likeness, mesh_str("json"));
    mesh_likeness_add(likeness, mesh_buf_str(&form.text));

    done = !form.text.failed && !form.members.failed;

    mesh_buf_free(&form.text);
    mesh_buf_free(&form.members);

    return done;
}
