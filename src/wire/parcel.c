#include "wire/parcel.h"


#define MESH_PARCEL_PARTS 8

#define mesh_parcel_part(parcel, i)                                            \
    (*(mesh_str_t *) ((char *) (parcel) + mesh_parcel_parts[i]))


/*
 * The parts follow it.  The sealed one holds the length of the whole target, in
 * 32 bits, then that target and the whole headers.
 */

typedef struct {
    uint64_t creator;
    uint32_t lengths[MESH_PARCEL_PARTS];
    uint8_t  whole;
    uint8_t  unused[7];
} mesh_parcel_head_t;


static const size_t mesh_parcel_parts[MESH_PARCEL_PARTS] = {
    offsetof(mesh_parcel_t, method),  offsetof(mesh_parcel_t, target),
    offsetof(mesh_parcel_t, headers), offsetof(mesh_parcel_t, server),
    offsetof(mesh_parcel_t, key),     offsetof(mesh_parcel_t, claim),
    offsetof(mesh_parcel_t, sealed),  offsetof(mesh_parcel_t, body),
};


static const char *const mesh_parcel_harmless[] = {
    "A2A-Version",       "Accept",
    "Accept-Encoding",   "Accept-Language",
    "Anthropic-Version", "Content-Encoding",
    "Content-Language",  "Content-Length",
    "Content-Type",      "Host",
    "Idempotency-Key",   "MCP-Protocol-Version",
    "Traceparent",       "User-Agent",
    "X-Correlation-ID",  "X-Request-ID",
};


_Static_assert(sizeof(mesh_parcel_head_t) == 48, "stores keep this layout");


static bool
mesh_parcel_is_harmless(mesh_str_t name)
{
    size_t i;

    for (i = 0; i < mesh_countof(mesh_parcel_harmless); i++) {
        if (mesh_str_caseeq(name, mesh_str(mesh_parcel_harmless[i]))) {
            return true;
        }
    }

    return false;
}


static void
mesh_parcel_show(mesh_str_t headers, mesh_buf_t *out)
{
    mesh_str_t line, name;

    while (headers.len) {
        line = mesh_str_cut(&headers, '\n');

        if (line.len == 0 || memchr(line.data, ':', line.len) == NULL) {
            continue;
        }

        name = mesh_str_cut(&line, ':');

        mesh_buf_add_str(out, name);
        mesh_buf_add_text(out, ": ");
        mesh_buf_add_str(out, mesh_parcel_is_harmless(name)
                                  ? mesh_str_trim(line)
                                  : mesh_str("[sealed]"));
        mesh_buf_add_text(out, "\r\n");
    }
}


static bool
mesh_parcel_write(mesh_parcel_t *parcel, mesh_buf_t *out)
{
    size_t i;

    mesh_parcel_head_t head = {
        .creator = parcel->creator,
        .whole = parcel->whole,
    };

    for (i = 0; i < MESH_PARCEL_PARTS; i++) {
        if (mesh_parcel_part(parcel, i).len > INT32_MAX) {
            return false;
        }

        head.lengths[i] = (uint32_t) mesh_parcel_part(parcel, i).len;
    }

    mesh_buf_add(out, &head, sizeof(head));

    for (i = 0; i < MESH_PARCEL_PARTS; i++) {
        mesh_buf_add_str(out, mesh_parcel_part(parcel, i));
    }

    return !out->failed;
}


bool
mesh_parcel_pack(const mesh_parcel_t *parcel, const mesh_keyring_t *keyring,
                 mesh_buf_t *out)
{
    bool          ok;
    uint32_t      len;
    mesh_buf_t    shown = { 0 }, sealed = { 0 };
    mesh_str_t    target, secrets[3];
    mesh_parcel_t open;

    len = (uint32_t) parcel->target.len;

    secrets[0] = mesh_bytes_of(len);
    secrets[1] = parcel->target;
    secrets[2] = parcel->headers;

    ok = mesh_seal_close(keyring, secrets, mesh_countof(secrets), &sealed);

    mesh_parcel_show(parcel->headers, &shown);

    target = parcel->target;
    target = mesh_str_cut(&target, '?');

    open = *parcel;
    open.target = mesh_str_cut(&target, '#');
    open.headers = mesh_buf_str(&shown);
    open.sealed = mesh_buf_str(&sealed);

    ok = ok && !shown.failed && mesh_parcel_write(&open, out);

    mesh_buf_free(&shown);
    mesh_buf_free(&sealed);

    return ok;
}


bool
mesh_parcel_read(mesh_parcel_t *parcel, mesh_str_t packed)
{
    size_t             i, done;
    mesh_parcel_head_t head;

    if (packed.len < sizeof(head)) {
        return false;
    }

    memcpy(&head, packed.data, sizeof(head));

    *parcel = (mesh_parcel_t){ .creator = head.creator, .whole = head.whole };

    for (i = 0, done = sizeof(head); i < MESH_PARCEL_PARTS; i++) {
        if (head.lengths[i] > packed.len - done) {
            return false;
        }

        mesh_parcel_part(parcel, i) =
            (mesh_str_t){ head.lengths[i], packed.data + done };

        done += head.lengths[i];
    }

    return done == packed.len
           && (parcel->claim.len == 0
               || parcel->claim.len == sizeof(mesh_claim_t));
}


bool
mesh_parcel_unseal(mesh_parcel_t *parcel, const mesh_keyring_t *keyring,
                   mesh_buf_t *memory)
{
    size_t   start;
    uint32_t len;

    start = memory->len;

    if (!mesh_seal_open(keyring, parcel->sealed, memory)
        || memory->len - start < sizeof(len))
    {
        return false;
    }

    memcpy(&len, memory->data + start, sizeof(len));
    start += sizeof(len);

    if (len > memory->len - start) {
        return false;
    }

    parcel->target = (mesh_str_t){ len, memory->data + start };
    parcel->headers =
        (mesh_str_t){ memory->len - start - len, memory->data + start + len };

    return true;
}
