#include <stdlib.h>

#include "policy/env.h"


#define MESH_ENV_NAME_MAX 255


typedef struct {
    size_t     len; /* of all of it, with "${" and "}" */
    mesh_str_t name;
    mesh_str_t fallback; /* its data is NULL without a colon */
} mesh_env_ref_t;


static bool
mesh_env_is_name_char(char c, bool first)
{
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_'
           || (!first && c >= '0' && c <= '9');
}


/* Reads the reference that starts "s", where "${" stands. */

static bool
mesh_env_parse(mesh_str_t s, mesh_env_ref_t *ref)
{
    size_t      i;
    const char *end;

    i = 2;

    while (i < s.len && mesh_env_is_name_char(s.data[i], i == 2)) {
        i++;
    }

    end = memchr(s.data, '}', s.len);

    if (end == NULL || i == 2 || i - 2 > MESH_ENV_NAME_MAX
        || (s.data[i] != '}' && s.data[i] != ':'))
    {
        return false;
    }

    *ref = (mesh_env_ref_t){ .len = (size_t) (end - s.data) + 1,
                             .name = { i - 2, s.data + 2 } };

    if (s.data[i] == ':') {
        ref->fallback = (mesh_str_t){ ref->len - i - 2, s.data + i + 1 };
    }

    return memmem(s.data + 2, ref->len - 2, "${", 2) == NULL;
}


static bool
mesh_env_is_utf8(mesh_str_t s)
{
    size_t n;

    while ((n = mesh_str_utf8_len(s)) != 0) {
        s.data += n;
        s.len -= n;
    }

    return s.len == 0;
}


static bool
mesh_env_resolve(mesh_load_t *ld, mesh_mark_t mark, const mesh_env_ref_t *ref,
                 mesh_buf_t *out)
{
    char        name[MESH_ENV_NAME_MAX + 1];
    const char *value;

    memcpy(name, ref->name.data, ref->name.len);
    name[ref->name.len] = '\0';

    value = getenv(name);

    if (value == NULL && ref->fallback.data == NULL) {
        mesh_notes_error(&ld->notes, mark,
                         "the environment variable %s is not set; set it, or "
                         "give a default as in ${NAME:default}",
                         MESH_SHOW(ref->name));
        return false;
    }

    if (value != NULL && !mesh_env_is_utf8(mesh_str(value))) {
        mesh_notes_error(&ld->notes, mark,
                         "the environment variable %s is not UTF-8 text; set "
                         "it in that encoding",
                         MESH_SHOW(ref->name));
        return false;
    }

    if (value == NULL && mesh_str_starts(ref->fallback, mesh_str("-"))) {
        mesh_notes_warn(&ld->notes, mark,
                        "the default of %s includes the \"-\"; unlike in a "
                        "shell, the form is ${NAME:default}",
                        MESH_SHOW(ref->name));
    }

    mesh_buf_add_str(out, value != NULL ? mesh_str(value) : ref->fallback);

    return true;
}


static bool
mesh_env_fill(mesh_load_t *ld, const mesh_node_t *node, mesh_buf_t *out)
{
    mesh_str_t     rest;
    const char    *p;
    mesh_env_ref_t ref;

    rest = node->text;

    while ((p = memmem(rest.data, rest.len, "${", 2)) != NULL) {
        mesh_buf_add(out, rest.data, (size_t) (p - rest.data));
        rest = (mesh_str_t){ rest.len - (size_t) (p - rest.data), p };

        if (!mesh_env_parse(rest, &ref)) {
            mesh_notes_error(&ld->notes, node->mark,
                             "\"${\" starts no variable here; write ${NAME} or "
                             "${NAME:default}, not one inside another");
            return false;
        }

        if (mesh_str_is(ref.name, "vault") && ref.fallback.data != NULL) {
            mesh_notes_warn(&ld->notes, node->mark,
                            "${vault:...} stays as written, as the gateway has "
                            "no vault; keep secrets in a mesh_connection "
                            "location");
            mesh_buf_add(out, rest.data, ref.len);

        } else if (!mesh_env_resolve(ld, node->mark, &ref, out)) {
            return false;
        }

        if (ld->text + out->len > MESH_NODE_MAX_TEXT) {
            mesh_notes_error(&ld->notes, node->mark,
                             "variables expand to more than %zu MiB; use "
                             "shorter ones",
                             MESH_NODE_MAX_TEXT >> 20);
            return false;
        }

        rest.data += ref.len;
        rest.len -= ref.len;
    }

    mesh_buf_add_str(out, rest);

    return true;
}


bool
mesh_env_expand(mesh_load_t *ld, const mesh_node_t *node, mesh_str_t *text)
{
    bool       ok;
    mesh_buf_t out = { 0 };

    *text = node->text;

    if (memmem(text->data, text->len, "${", 2) == NULL) {
        return true;
    }

    ok = mesh_env_fill(ld, node, &out);
    ld->text += out.len;

    if (ok) {
        *text = mesh_arena_copy(&ld->scratch, mesh_buf_str(&out));

        ok = text->data != NULL && !out.failed;
        ld->notes.no_memory |= !ok;
    }

    mesh_buf_free(&out);

    return ok;
}
