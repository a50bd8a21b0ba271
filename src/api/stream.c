/*
 * The event stream, a page at a time: each run leaves the frames that are due
 * in the reply, and moves the query on.
 */

#include "api/view.h"


static void
mesh_stream_open_frame(mesh_admin_t *admin, uint64_t id)
{
    mesh_buf_add_text(&admin->reply, "id: ");
    mesh_buf_add_uint(&admin->reply, id);
    mesh_buf_add_text(&admin->reply, "\ndata: ");
}


static bool
mesh_stream_event(void *data, uint64_t id, const mesh_event_t *event)
{
    mesh_admin_t *admin = data;

    if (admin->listed++ == admin->limit) {
        return false;
    }

    mesh_stream_open_frame(admin, id);
    mesh_render_event(admin, id, event);
    mesh_buf_add_text(&admin->reply, "\n\n");

    return !admin->reply.failed;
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

    mesh_stream_open_frame(admin, admin->query.after);
    mesh_render_write(notice, &admin->reply);
    mesh_buf_add_text(&admin->reply, "\n\n");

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
    uint64_t first, next, cursor;

    admin->reply.len = 0;
    admin->listed = 0;

    mesh_log_range(txn, &first, &next);
    mesh_stream_place(admin, first, next);

    cursor = mesh_query_run(txn, &admin->query, mesh_stream_event, admin);
    (void) mesh_view_checked(admin, txn, NULL);

    if (admin->status != 0) {
        return NULL;
    }

    admin->query.after = cursor != 0 ? cursor : next - 1;
    admin->stream.behind = cursor != 0;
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
