#include "wire/sse.h"


/* A search for a line end that the stream never uses gives up after this. */
#define MESH_SSE_WINDOW 2048


enum {
    MESH_SSE_IN_MARK = 0,
    MESH_SSE_IN_NAME,
    MESH_SSE_AT_VALUE,
    MESH_SSE_IN_VALUE,
    MESH_SSE_IN_OTHER
};


static const mesh_str_t mesh_sse_mark = MESH_STR("\xef\xbb\xbf");
static const mesh_str_t mesh_sse_name = MESH_STR("data");
static const mesh_str_t mesh_sse_joint = MESH_STR("\n");


static mesh_str_t
mesh_sse_take(mesh_str_t *rest, size_t len)
{
    mesh_str_t taken = { len, rest->data };

    rest->data += len;
    rest->len -= len;

    return taken;
}


/* Takes some of a line, up to its end at most. */
static mesh_str_t
mesh_sse_take_run(mesh_str_t *rest)
{
    size_t      len;
    const char *end;

    len = mesh_min(rest->len, MESH_SSE_WINDOW);

    end = memchr(rest->data, '\n', len);
    len = end != NULL ? (size_t) (end - rest->data) : len;

    end = memchr(rest->data, '\r', len);
    len = end != NULL ? (size_t) (end - rest->data) : len;

    return mesh_sse_take(rest, len);
}


static void
mesh_sse_read_mark(mesh_sse_t *sse, mesh_str_t *rest)
{
    if (rest->data[0] != mesh_sse_mark.data[sse->matched]) {
        sse->state = sse->matched == 0 ? MESH_SSE_IN_NAME : MESH_SSE_IN_OTHER;
        return;
    }

    mesh_sse_take(rest, 1);

    if (++sse->matched == mesh_sse_mark.len) {
        sse->state = MESH_SSE_IN_NAME;
        sse->matched = 0;
    }
}


static mesh_sse_token_t
mesh_sse_open_data(mesh_sse_t *sse, mesh_str_t *data)
{
    if (!sse->has_data) {
        sse->has_data = true;
        return MESH_SSE_MORE;
    }

    *data = mesh_sse_joint;

    return MESH_SSE_DATA;
}


static mesh_sse_token_t
mesh_sse_read_name(mesh_sse_t *sse, char c, mesh_str_t *data)
{
    if (sse->matched == mesh_sse_name.len && c == ':') {
        sse->state = MESH_SSE_AT_VALUE;
        return mesh_sse_open_data(sse, data);
    }

    if (sse->matched < mesh_sse_name.len
        && c == mesh_sse_name.data[sse->matched]) {
        sse->matched++;

    } else {
        sse->state = MESH_SSE_IN_OTHER;
    }

    return MESH_SSE_MORE;
}


static mesh_sse_token_t
mesh_sse_end_line(mesh_sse_t *sse, char c, mesh_str_t *data)
{
    bool   in_name;
    size_t matched;

    if (c == '\n' && sse->after_cr) {
        sse->after_cr = false;
        return MESH_SSE_MORE;
    }

    in_name = sse->state == MESH_SSE_IN_NAME;
    matched = sse->matched;

    sse->state = MESH_SSE_IN_NAME;
    sse->matched = 0;
    sse->after_cr = c == '\r';

    if (in_name && matched == mesh_sse_name.len) {
        return mesh_sse_open_data(sse, data);
    }

    if (in_name && matched == 0 && sse->has_data) {
        sse->has_data = false;
        return MESH_SSE_EVENT;
    }

    return MESH_SSE_MORE;
}


static mesh_sse_token_t
mesh_sse_step(mesh_sse_t *sse, mesh_str_t *rest, mesh_str_t *data)
{
    char c;

    c = rest->data[0];

    if (sse->state == MESH_SSE_IN_MARK) {
        mesh_sse_read_mark(sse, rest);
        return MESH_SSE_MORE;
    }

    if (c == '\r' || c == '\n') {
        mesh_sse_take(rest, 1);
        return mesh_sse_end_line(sse, c, data);
    }

    sse->after_cr = false;

    switch (sse->state) {

    case MESH_SSE_IN_NAME:
        mesh_sse_take(rest, 1);
        return mesh_sse_read_name(sse, c, data);

    case MESH_SSE_AT_VALUE:
        mesh_sse_take(rest, c == ' ' ? 1 : 0);
        sse->state = MESH_SSE_IN_VALUE;
        return MESH_SSE_MORE;

    case MESH_SSE_IN_VALUE:
        *data = mesh_sse_take_run(rest);
        return MESH_SSE_DATA;

    default:
        mesh_sse_take_run(rest);
        return MESH_SSE_MORE;
    }
}


mesh_sse_token_t
mesh_sse_next(mesh_sse_t *sse, mesh_str_t *rest, mesh_str_t *data)
{
    mesh_sse_token_t token;

    token = MESH_SSE_MORE;

    while (token == MESH_SSE_MORE && rest->len > 0) {
        token = mesh_sse_step(sse, rest, data);
    }

    return token;
}
