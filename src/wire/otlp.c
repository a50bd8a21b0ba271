#include "base/encode.h"
#include "base/version.h"
#include "wire/json_text.h"
#include "wire/otlp.h"


static void
mesh_otlp_add_ids(mesh_buf_t *out, const mesh_trace_t *trace, uint64_t span)
{
    char hex[2 * sizeof(trace->id)];

    mesh_encode_hex(hex, trace->id, sizeof(trace->id));
    mesh_buf_add_text(out, "\"traceId\":\"");
    mesh_buf_add(out, hex, sizeof(hex));

    mesh_encode_hex64(hex, span);
    mesh_buf_add_text(out, "\",\"spanId\":\"");
    mesh_buf_add(out, hex, MESH_HEX64_LEN);

    mesh_buf_add_text(out, "\",\"flags\":");
    mesh_buf_add_uint(out, trace->flags);
}


static void
mesh_otlp_add_time(mesh_buf_t *out, const char *member, mesh_msec_t time)
{
    mesh_buf_add_text(out, member);
    mesh_buf_add_text(out, ":\"");
    mesh_buf_add_uint(out, (uint64_t) time * 1000000);
    mesh_buf_add_text(out, "\"");
}


static void
mesh_otlp_add_name(mesh_buf_t *out, const mesh_otlp_span_t *span)
{
    char       text[2 * MESH_OTLP_TEXT_MAX];
    mesh_buf_t name;

    name = mesh_buf_fixed(text, sizeof(text));

    mesh_buf_add_str(&name, span->operation);
    mesh_buf_add_text(&name, span->subject.len ? " " : "");
    mesh_buf_add_str(&name, mesh_str_clip(span->subject, MESH_OTLP_TEXT_MAX));

    mesh_buf_add_text(out, ",\"name\":");
    mesh_buf_add_json(out, mesh_buf_str(&name));
}


static void
mesh_otlp_add_key(mesh_otlp_writer_t *w, const char *key, const char *value)
{
    mesh_buf_add_text(w->out, w->listed ? ",{\"key\":\"" : "{\"key\":\"");
    mesh_buf_add_text(w->out, key);
    mesh_buf_add_text(w->out, "\",\"value\":{");
    mesh_buf_add_text(w->out, value);

    w->listed = true;
}


void
mesh_otlp_head(mesh_buf_t *out, mesh_str_t service)
{
    mesh_otlp_writer_t w = { .out = out };

    mesh_buf_add_text(out,
                      "{\"resourceSpans\":[{\"resource\":{\"attributes\":[");

    mesh_otlp_text(&w, "service.name",
                   service.len ? service : mesh_str("ngx_mesh_module"));

    mesh_buf_add_text(out, "]},\"scopeSpans\":[{\"scope\":{"
                           "\"name\":\"ngx_mesh_module\","
                           "\"version\":\"" MESH_VERSION "\"},\"spans\":[");
}


void
mesh_otlp_begin(mesh_otlp_writer_t *w, mesh_buf_t *out,
                const mesh_otlp_span_t *span)
{
    char parent[MESH_HEX64_LEN];

    *w = (mesh_otlp_writer_t){ .out = out };

    mesh_buf_add_text(out, "{");
    mesh_otlp_add_ids(out, &span->trace, span->id);

    if (span->parent != 0) {
        mesh_encode_hex64(parent, span->parent);

        mesh_buf_add_text(out, ",\"parentSpanId\":");
        mesh_buf_add_json(out, mesh_bytes_of(parent));
    }

    mesh_otlp_add_name(out, span);

    /* SPAN_KIND_CLIENT */
    mesh_buf_add_text(out, ",\"kind\":3");

    /* the clock may have been set back meanwhile */
    mesh_otlp_add_time(out, ",\"startTimeUnixNano\"", span->start);
    mesh_otlp_add_time(out, ",\"endTimeUnixNano\"",
                       mesh_max(span->start, span->end));

    if (span->error != NULL) {
        /* STATUS_CODE_ERROR */
        mesh_buf_add_text(out, ",\"status\":{\"code\":2,\"message\":");
        mesh_buf_add_json(out, mesh_str(span->error));
        mesh_buf_add_text(out, "}");
    }

    if (span->link != 0) {
        mesh_buf_add_text(out, ",\"links\":[{");
        mesh_otlp_add_ids(out, &span->link_trace, span->link);
        mesh_buf_add_text(out, "}]");
    }

    mesh_buf_add_text(out, ",\"attributes\":[");
}


void
mesh_otlp_text(mesh_otlp_writer_t *w, const char *key, mesh_str_t text)
{
    if (text.len != 0) {
        mesh_otlp_add_key(w, key, "\"stringValue\":");
        mesh_buf_add_json(w->out, mesh_str_clip(text, MESH_OTLP_TEXT_MAX));
        mesh_buf_add_text(w->out, "}}");
    }
}


void
mesh_otlp_number(mesh_otlp_writer_t *w, const char *key, uint64_t number)
{
    mesh_otlp_add_key(w, key, "\"intValue\":\"");
    mesh_buf_add_uint(w->out, number);
    mesh_buf_add_text(w->out, "\"}}");
}


void
mesh_otlp_flag(mesh_otlp_writer_t *w, const char *key, bool flag)
{
    mesh_otlp_add_key(w, key, "\"boolValue\":");
    mesh_buf_add_text(w->out, flag ? "true}}" : "false}}");
}


mesh_str_t
mesh_otlp_unquote(mesh_str_t json, char out[MESH_OTLP_UNQUOTED])
{
    size_t     len;
    mesh_str_t rest;

    if (json.len < 2 || json.data[0] != '"') {
        return mesh_str_is(json, "null")
                   ? mesh_str("")
                   : mesh_str_clip(json, MESH_OTLP_TEXT_MAX);
    }

    rest = mesh_json_text_of(json);
    len = rest.len ? mesh_json_text_read(&rest, out, MESH_OTLP_UNQUOTED) : 0;

    return mesh_str_clip((mesh_str_t){ len, out }, MESH_OTLP_TEXT_MAX);
}


void
mesh_otlp_event(mesh_otlp_writer_t *w, const char *name, mesh_msec_t time)
{
    mesh_buf_add_text(w->out, w->events ? "]},{" : "],\"events\":[{");
    mesh_otlp_add_time(w->out, "\"timeUnixNano\"", time);

    mesh_buf_add_text(w->out, ",\"name\":");
    mesh_buf_add_json(w->out, mesh_str(name));
    mesh_buf_add_text(w->out, ",\"attributes\":[");

    w->listed = false;
    w->events = true;
}


void
mesh_otlp_end(mesh_otlp_writer_t *w)
{
    mesh_buf_add_text(w->out, w->events ? "]}]}" : "]}");
}


bool
mesh_otlp_is_retryable(unsigned status)
{
    return status == 0 || status == 429 || (status >= 502 && status <= 504);
}
