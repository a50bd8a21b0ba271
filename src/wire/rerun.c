#include "wire/json_text.h"
#include "wire/json_value.h"
#include "wire/rerun.h"


#define MESH_RERUN_KEY "_rerun_context"


static void
mesh_rerun_add_output(mesh_str_t output, mesh_buf_t *out)
{
    mesh_json_scan_t scan;

    if (output.len <= MESH_RERUN_OUTPUT_MAX) {
        mesh_json_scan_init(&scan, NULL, mesh_str(""), output);

        if (mesh_json_scan_run(&scan, SIZE_MAX) == MESH_JSON_OK) {
            mesh_buf_add_str(out, scan.values[0].raw);
            return;
        }
    }

    mesh_buf_add_json(
        out, mesh_str_clip(mesh_str_skip_bom(output), MESH_RERUN_OUTPUT_MAX));
}


void
mesh_rerun_describe(const mesh_rerun_t *rerun, mesh_buf_t *out)
{
    mesh_buf_add_text(out, "{\"error\":");
    mesh_buf_add_json(out, rerun->error);

    mesh_buf_add_text(out, ",\"previous_output\":");
    mesh_rerun_add_output(rerun->output, out);

    mesh_buf_add_text(out, ",\"expected_shape\":");
    mesh_buf_add_str(out, rerun->shape.len ? rerun->shape : mesh_str("{}"));

    mesh_buf_add_text(out, ",\"attempt\":");
    mesh_buf_add_uint(out, rerun->attempt);
    mesh_buf_add_text(out, "}");
}


static void
mesh_rerun_copy(const char *start, const char *end, mesh_buf_t *out)
{
    mesh_buf_add(out, start, (size_t) (end - start));
}


/* The other members stay as they are written, so no number loses a digit. */

static void
mesh_rerun_add_object(mesh_str_t members, mesh_str_t context, mesh_buf_t *out)
{
    mesh_json_value_t key, value;

    mesh_buf_add_text(out, "{");

    while (mesh_json_value_next(&members, &key)
           && mesh_json_value_next(&members, &value))
    {
        if (mesh_json_text_match(mesh_json_text_of(key.raw),
                                 mesh_str(MESH_RERUN_KEY), false)
            != MESH_JSON_SAME)
        {
            mesh_rerun_copy(key.raw.data, value.raw.data + value.raw.len, out);
            mesh_buf_add_text(out, ",");
        }
    }

    mesh_buf_add_text(out, "\"" MESH_RERUN_KEY "\":");
    mesh_buf_add_str(out, context);
    mesh_buf_add_text(out, "}");
}


bool
mesh_rerun_amend(mesh_str_t body, const mesh_json_value_t *input,
                 mesh_str_t context, mesh_buf_t *out)
{
    if (mesh_str_trim(mesh_str_skip_bom(body)).len == 0) {
        mesh_rerun_add_object(mesh_str(""), context, out);
        return true;
    }

    if (input->type != MESH_JSON_OBJECT) {
        return false;
    }

    mesh_rerun_copy(body.data, input->raw.data, out);
    mesh_rerun_add_object(mesh_json_value_items(input->raw), context, out);
    mesh_rerun_copy(input->raw.data + input->raw.len, body.data + body.len,
                    out);

    return true;
}
