#include "base/encode.h"
#include "wire/trace.h"


static bool
mesh_trace_read_id(mesh_str_t *rest, uint8_t *id, size_t len)
{
    static const uint8_t zero[16];

    return mesh_encode_read_hex(mesh_str_cut(rest, '-'), id, len)
           && memcmp(id, zero, len) != 0;
}


uint64_t
mesh_trace_read_span(mesh_str_t header, mesh_trace_t *trace)
{
    size_t     i;
    uint64_t   id;
    uint8_t    version, span[8];
    mesh_str_t rest;

    rest = header;

    if (!mesh_encode_read_hex(mesh_str_cut(&rest, '-'), &version, 1)
        || !mesh_trace_read_id(&rest, trace->id, sizeof(trace->id))
        || !mesh_trace_read_id(&rest, span, sizeof(span))
        || !mesh_encode_read_hex(mesh_str_cut(&rest, '-'), &trace->flags, 1))
    {
        return 0;
    }

    /* later versions may add fields */

    if (version == 0 ? header.len != MESH_TRACE_PARENT_LEN : version == 0xff) {
        return 0;
    }

    for (id = 0, i = 0; i < sizeof(span); i++) {
        id = id << 8 | span[i];
    }

    return id;
}


bool
mesh_trace_read_parent(mesh_str_t header, mesh_trace_t *trace)
{
    return mesh_trace_read_span(header, trace) != 0;
}


void
mesh_trace_write_parent(const mesh_trace_t *trace, uint64_t span,
                        char out[MESH_TRACE_PARENT_LEN])
{
    *out++ = '0';
    *out++ = '0';
    *out++ = '-';
    out = mesh_encode_hex(out, trace->id, sizeof(trace->id));
    *out++ = '-';
    out = mesh_encode_hex64(out, span);
    *out++ = '-';
    mesh_encode_hex(out, &trace->flags, 1);
}


/* Leaves the member's value, with its properties, in "member". */

static bool
mesh_trace_is_context(mesh_str_t *member)
{
    return mesh_str_caseeq(mesh_str_trim(mesh_str_cut(member, '=')),
                           mesh_str(MESH_TRACE_BAGGAGE_KEY));
}


mesh_str_t
mesh_trace_find_context(mesh_str_t baggage)
{
    mesh_str_t member, context = { 0, NULL };

    while (baggage.len) {
        member = mesh_str_cut(&baggage, ',');

        if (mesh_trace_is_context(&member)) {
            context = mesh_str_trim(mesh_str_cut(&member, ';'));
        }
    }

    return context;
}


void
mesh_trace_strip_context(mesh_str_t baggage, mesh_buf_t *out)
{
    mesh_str_t member, value;

    while (baggage.len) {
        member = mesh_str_trim(mesh_str_cut(&baggage, ','));
        value = member;

        if (member.len && !mesh_trace_is_context(&value)) {
            mesh_buf_add_text(out, out->len ? "," : "");
            mesh_buf_add_str(out, member);
        }
    }
}
