#include "wire/credential.h"


/* A shorter word is no secret, and would blot out ordinary text. */
#define MESH_CREDENTIAL_MIN 8


static bool
mesh_credential_has(mesh_str_t name, mesh_str_t word)
{
    size_t i;

    for (i = 0; i + word.len <= name.len; i++) {
        if (mesh_str_caseeq((mesh_str_t){ word.len, name.data + i }, word)) {
            return true;
        }
    }

    return false;
}


bool
mesh_credential_is(mesh_str_t name)
{
    static const char *const words[] = {
        "auth",   "cookie",    "credential", "key", "passw",
        "secret", "signature", "token",      "jwt", "assertion",
    };

    static const char *const harmless[] = {
        "idempotency-key", "sec-websocket-key", "author",
        "keyword",         "keywords",          "max_tokens",
    };

    size_t i;

    for (i = 0; i < mesh_countof(harmless); i++) {
        if (mesh_str_caseeq(name, mesh_str(harmless[i]))) {
            return false;
        }
    }

    for (i = 0; i < mesh_countof(words); i++) {
        if (mesh_credential_has(name, mesh_str(words[i]))) {
            return true;
        }
    }

    return mesh_str_caseeq(name, mesh_str("sig"));
}


void
mesh_credential_strip_query(mesh_str_t query, mesh_buf_t *out)
{
    size_t     start;
    mesh_str_t pair, value;

    for (start = out->len; query.len; /* void */) {
        pair = value = mesh_str_cut(&query, '&');

        if (!mesh_credential_is(mesh_str_cut(&value, '='))) {
            mesh_buf_add_text(out, out->len > start ? "&" : "");
            mesh_buf_add_str(out, pair);
        }
    }
}


static void
mesh_credential_blot(char *text, size_t len, mesh_str_t word)
{
    char *p, *end;

    if (word.len < MESH_CREDENTIAL_MIN || len == 0) {
        return;
    }

    end = text + len;

    for (p = text; (p = memmem(p, (size_t) (end - p), word.data, word.len));
         p += word.len)
    {
        memset(p, '*', word.len);
    }
}


/* Some writers of JSON escape a slash, which base64 is full of. */

static void
mesh_credential_hide(char *text, size_t len, mesh_str_t word)
{
    size_t     i;
    mesh_buf_t escaped = { 0 };

    mesh_credential_blot(text, len, word);

    if (word.len == 0 || memchr(word.data, '/', word.len) == NULL) {
        return;
    }

    for (i = 0; i < word.len; i++) {
        mesh_buf_add_text(&escaped, word.data[i] == '/' ? "\\" : "");
        mesh_buf_add(&escaped, &word.data[i], 1);
    }

    mesh_credential_blot(text, len, mesh_buf_str(&escaped));
    mesh_buf_free(&escaped);
}


/* A token is often quoted without its scheme, and a cookie without its name. */

void
mesh_credential_scrub(char *text, size_t len, mesh_str_t value)
{
    size_t i, start;

    for (i = 0, start = 0; i <= value.len && value.len != 0; i++) {
        if (i == value.len || strchr(" ;,=\"", value.data[i]) != NULL) {
            mesh_credential_hide(text, len,
                                 (mesh_str_t){ i - start, value.data + start });
            start = i + 1;
        }
    }

    /* a short one is still told by what stands beside it */
    mesh_credential_hide(text, len, value);
}


void
mesh_credential_scrub_query(char *text, size_t len, mesh_str_t query)
{
    mesh_str_t value;

    while (query.len) {
        value = mesh_str_cut(&query, '&');

        if (mesh_credential_is(mesh_str_cut(&value, '='))) {
            mesh_credential_scrub(text, len, value);
        }
    }
}
