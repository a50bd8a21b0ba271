#include <stdlib.h>

#include "cli/term.h"
#include "cli/token.h"


#define MESH_TOKEN_MAX_FILE ((size_t) 1 << 20)


/* The first line that says something: a token, or "name:token[:scope]". */

static mesh_str_t
mesh_token_find(mesh_str_t text)
{
    mesh_str_t line;

    text = mesh_str_skip_bom(text);

    while (text.len) {
        line = mesh_str_trim(mesh_str_cut(&text, '\n'));

        if (line.len == 0 || line.data[0] == '#') {
            continue;
        }

        if (memchr(line.data, ':', line.len) != NULL) {
            (void) mesh_str_cut(&line, ':');
        }

        return mesh_str_trim(mesh_str_cut(&line, ':'));
    }

    return text;
}


static bool
mesh_token_take(mesh_buf_t *token, mesh_str_t found, const char *source)
{
    size_t i;

    if (found.len == 0) {
        mesh_term_error("%s holds no token", source);
        return false;
    }

    for (i = 0; i < found.len; i++) {
        if ((uint8_t) found.data[i] <= ' ' || (uint8_t) found.data[i] > '~') {
            mesh_term_error("the token in %s has a space, or a character that "
                            "is not printable ASCII",
                            source);
            return false;
        }
    }

    mesh_buf_add_str(token, found);

    return true;
}


bool
mesh_token_read(mesh_buf_t *token, const char *path)
{
    int         err;
    bool        ok;
    mesh_buf_t  file = { 0 };
    const char *value;

    if (path == NULL) {
        value = getenv("MESH_TOKEN");

        return value == NULL || value[0] == '\0'
               || mesh_token_take(token, mesh_str_trim(mesh_str(value)),
                                  "MESH_TOKEN");
    }

    err = mesh_buf_read_file(&file, path, MESH_TOKEN_MAX_FILE);

    if (err) {
        mesh_term_error("cannot read %s: %s", path, strerror(err));
    }

    ok = err == 0
         && mesh_token_take(token, mesh_token_find(mesh_buf_str(&file)), path);

    mesh_buf_free(&file);

    return ok;
}
