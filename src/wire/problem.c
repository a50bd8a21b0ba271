#include "wire/problem.h"


#define MESH_PROBLEM_FRAME  256 /* the keys, numbers and punctuation */
#define MESH_PROBLEM_ESCAPE (sizeof("\\ufffd") - 1)


size_t
mesh_problem_size(const mesh_problem_t *problem)
{
    return MESH_PROBLEM_FRAME + 2 * problem->code.len + problem->title.len
           + problem->call.len + problem->session.len + problem->cause.len
           + problem->ticket.len + problem->detail.len * MESH_PROBLEM_ESCAPE;
}


static void
mesh_problem_write_text(mesh_buf_t *out, const char *key, mesh_str_t text)
{
    mesh_buf_add_text(out, ",\"");
    mesh_buf_add_text(out, key);
    mesh_buf_add_text(out, "\":");

    if (text.len) {
        mesh_buf_add_json(out, text);

    } else {
        mesh_buf_add_text(out, "null");
    }
}


void
mesh_problem_write(const mesh_problem_t *problem, mesh_buf_t *out)
{
    mesh_buf_add_text(out, "{\"type\":\"urn:ngx-mesh:error:");
    mesh_buf_add_str(out, problem->code);
    mesh_buf_add_text(out, "\"");

    mesh_problem_write_text(out, "title", problem->title);

    mesh_buf_add_text(out, ",\"status\":");
    mesh_buf_add_uint(out, problem->status);

    mesh_problem_write_text(out, "detail", problem->detail);
    mesh_problem_write_text(out, "code", problem->code);

    if (problem->call.len) {
        mesh_buf_add_text(out, ",\"retryable\":");
        mesh_buf_add_text(out, problem->retryable ? "true" : "false");

        mesh_problem_write_text(out, "session", problem->session);
        mesh_problem_write_text(out, "call", problem->call);
    }

    if (problem->limited) {
        mesh_buf_add_text(out, ",\"limit\":");
        mesh_buf_add_uint(out, problem->limit);
    }

    if (problem->cause.len) {
        mesh_problem_write_text(out, "cause", problem->cause);
    }

    if (problem->ticket.len) {
        mesh_problem_write_text(out, "ticket", problem->ticket);
    }

    mesh_buf_add_text(out, "}\n");
}
