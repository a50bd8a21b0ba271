/*
 * The event stream, a page at a time: each run leaves the frames that are due
 * in the reply, and moves the query on.
 */

#include "api/view.h"


static int
mesh_stream_write(const char *data, size_t len, void *reply)
{
    mesh_buf_add(reply, data, len);

    return 0;
}


static void
mesh_stream_frame(mesh_admin_t *admin, uint64_t id, const json_t *json)
{
    mesh_buf_add_text(&admin->reply, "id: ");
    mesh_buf_add_uint(&admin->reply, id);
    mesh_buf_add_text(&admin->reply, "\ndata: ");

    admin->exhausted |=
        json == NULL
        || json_dump_callback(json, mesh_stream_write, &admin->reply,
                              JSON_COMPACT | JSON_REAL_PRECISION(12));

    mesh_buf_add_text(&admin->reply, "\n\n");
}


/* Says that the stream cannot go on from where it was, and where it does. */

static void
mesh_stream_skip(mesh_admin_t *admin, const char *type, uint64_t first)
{
    json_t *notice;

    notice = mesh_render_object((mesh_member_t[]){
        { "type", mesh_render_text(mesh_str(type)) },
        { "after", mesh_render_number(admin->query.after) },
        { "oldest", mesh_render_number(first) },
        { NULL, NULL },
    });

    admin->query.after = first - 1;

    mesh_stream_frame(admin, admin->query.after, notice);
    json_decref(notice);
}


static void
mesh_stream_place(mesh_admin_t *admin, uint64_t first, uint64_t next)
{
    if (!admin->stream.placed) {
        admin->query.after = (admin->query.since ? first : next) - 1;
        admin->stream.placed = true;

    } else if (admin->query.after >= next) {
        mesh_stream_skip(admin, "stream.reset", first);

    } else if (admin->query.after < first - 1) {
        mesh_stream_skip(admin, "stream.pruned", first);
    }
}


json_t *
mesh_view_stream(mesh_admin_t *admin, mesh_txn_t *txn)
{
    size_t      i;
    json_t     *page, *event;
    uint64_t    first, next;
    const char *cursor;

    admin->reply.len = 0;

    mesh_log_range(txn, &first, &next);
    mesh_stream_place(admin, first, next);

    page = mesh_view_events(admin, txn);

    if (admin->status != 0 || page == NULL) {
        return page;
    }

    json_array_foreach (json_object_get(page, "items"), i, event) {
        mesh_stream_frame(
            admin, (uint64_t) json_integer_value(json_object_get(event, "id")),
            event);
    }

    cursor = json_string_value(json_object_get(page, "next"));

    admin->query.after = next - 1;
    admin->stream.behind =
        cursor && mesh_str_to_uint(mesh_str(cursor), &admin->query.after);

    json_decref(page);

    admin->pending = !admin->exhausted && !admin->reply.failed;

    return NULL;
}


bool
mesh_admin_resume(mesh_admin_t *admin, mesh_str_t id)
{
    if (!admin->stream.on || id.len == 0) {
        return true;
    }

    admin->stream.placed = true;

    return mesh_str_to_uint(id, &admin->query.after)
           || mesh_admin_refuse(admin, 400,
                                "Last-Event-ID must be the id of an event.");
}
