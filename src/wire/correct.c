#include "wire/correct.h"
#include "wire/json_pick.h"
#include "wire/splice.h"


/* Writes "whole" with "handoff" at its root. */

static bool
mesh_correct_root(mesh_str_t whole, mesh_str_t root, mesh_str_t handoff,
                  mesh_buf_t *out)
{
    mesh_json_scan_t scan;

    if (root.len == 0) {
        mesh_buf_add_str(out, handoff);
        return true;
    }

    mesh_json_scan_init(&scan, NULL, root, whole);

    if (mesh_json_scan_run(&scan, SIZE_MAX) != MESH_JSON_OK
        || scan.values[0].type == MESH_JSON_ABSENT)
    {
        return false;
    }

    mesh_splice_replace(whole, scan.values[0].raw, handoff, out);

    return true;
}


bool
mesh_correct_body(const mesh_protocol_t *protocol,
                  const mesh_envelope_t *envelope, mesh_str_t root,
                  mesh_str_t body, mesh_str_t handoff, mesh_buf_t *out)
{
    bool              placed;
    mesh_buf_t        before = { 0 }, after = { 0 };
    mesh_str_t        whole;
    mesh_json_value_t value;

    value = mesh_json_pick_root(handoff);

    if (value.type == MESH_JSON_ABSENT) {
        return false;
    }

    if (protocol == NULL) {
        return mesh_correct_root(body, root, value.raw, out);
    }

    whole = protocol->handoff(envelope, &before);
    placed = mesh_correct_root(whole, root, value.raw, &after);

    if (placed) {
        value = mesh_json_pick_root(mesh_buf_str(&after));
        placed = value.type == MESH_JSON_OBJECT
                 && protocol->correct(envelope, body, value, out);
    }

    out->failed |= before.failed || after.failed;

    mesh_buf_free(&before);
    mesh_buf_free(&after);

    return placed;
}
