#include "wire/prometheus.h"


void
mesh_prometheus_family(mesh_buf_t *out, const mesh_family_t *family)
{
    mesh_buf_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name,
                    family->help, family->name, family->type);
}


static void
mesh_prometheus_escape(mesh_buf_t *out, mesh_str_t text)
{
    char   c;
    size_t i, start;

    for (i = 0, start = 0; i < text.len; i++) {
        c = text.data[i];

        if (c == '\\' || c == '"' || c == '\n') {
            mesh_buf_add(out, text.data + start, i - start);
            mesh_buf_add_text(out, "\\");
            mesh_buf_add(out, c == '\n' ? "n" : &c, 1);

            start = i + 1;
        }
    }

    mesh_buf_add(out, text.data + start, i - start);
}


/* All of a sample's line that comes before its value. */

static void
mesh_prometheus_series(mesh_buf_t *out, const char *name,
                       const mesh_label_t *labels)
{
    bool any;

    mesh_buf_add_text(out, name);

    for (any = false; labels->name != NULL; labels++) {
        if (labels->value.len == 0) {
            continue;
        }

        mesh_buf_add_text(out, any ? "\"," : "{");
        mesh_buf_add_text(out, labels->name);
        mesh_buf_add_text(out, "=\"");
        mesh_prometheus_escape(out, labels->value);

        any = true;
    }

    mesh_buf_add_text(out, any ? "\"} " : " ");
}


void
mesh_prometheus_sample(mesh_buf_t *out, const char *name,
                       const mesh_label_t *labels, uint64_t value)
{
    mesh_prometheus_series(out, name, labels);
    mesh_buf_add_uint(out, value);
    mesh_buf_add_text(out, "\n");
}


void
mesh_prometheus_seconds(mesh_buf_t *out, const char *name,
                        const mesh_label_t *labels, uint64_t msec)
{
    mesh_prometheus_series(out, name, labels);
    mesh_buf_add_uint(out, msec / 1000);
    mesh_buf_printf(out, ".%03u\n", (unsigned) (msec % 1000));
}
