#include <endian.h>

#include "base/encode.h"
#include "core/merge.h"
#include "state/dealing.h"


#define MESH_SHARE_KEYS 3

/* A flag, the calls in flight in the place of field 0, and the kept fields. */
#define MESH_SHARE_FIXED (1 + (size_t) 8 * MESH_FIELD_COUNT)

/* No key lasts longer; a breaker that is given back lasts the default. */
#define MESH_SHARE_LONGEST (3650 * MESH_DAY)
#define MESH_SHARE_BREAKER (30 * MESH_DAY)

/* Longer than an order's endless lifetime needs: the store has its session. */
#define MESH_SHARE_ENDLESS MESH_DAY


extern const mesh_script_t mesh_script_terms;


size_t
mesh_share_size(void)
{
    return sizeof(mesh_dealing_t);
}


mesh_dealing_t *
mesh_share_begin(void *memory, mesh_str_t prefix, uint64_t epoch)
{
    mesh_dealing_t *dealing = memory;

    memset(dealing, 0, offsetof(mesh_dealing_t, footing));

    dealing->prefix = prefix;
    dealing->epoch = epoch;

    return dealing;
}


static mesh_str_t
mesh_share_key(mesh_buf_t *keys, mesh_str_t prefix, mesh_str_t kind,
               mesh_str_t name)
{
    size_t start;

    start = keys->len;

    mesh_buf_add_str(keys, prefix);
    mesh_buf_add_str(keys, kind);
    mesh_buf_add_str(keys, name);

    return (mesh_str_t){ keys->len - start, keys->data + start };
}


static void
mesh_share_name(mesh_dealing_t *dealing, const mesh_topic_t *topic,
                mesh_str_t worker)
{
    char        hex[16];
    mesh_buf_t  buf;
    mesh_str_t *args = dealing->args;

    (void) mesh_encode_hex64(hex, topic->breaker);

    buf = mesh_buf_fixed(dealing->keys, sizeof(dealing->keys));

    args[0] =
        mesh_share_key(&buf, dealing->prefix, mesh_str("epoch"), mesh_str(""));
    args[1] = mesh_share_key(&buf, dealing->prefix, mesh_str("session:"),
                             topic->session);
    args[2] = mesh_share_key(&buf, dealing->prefix, mesh_str("breaker:"),
                             mesh_bytes_of(hex));

    buf = mesh_buf_fixed(dealing->epoch_text, sizeof(dealing->epoch_text));
    mesh_buf_add_uint(&buf, dealing->epoch);
    args[3] = mesh_buf_str(&buf);

    buf = mesh_buf_fixed(dealing->worker, sizeof(dealing->worker));
    mesh_buf_add_str(&buf, worker);
    args[4] = mesh_buf_str(&buf);
}


static int64_t
mesh_share_ttl(mesh_msec_t lifetime)
{
    if (lifetime == INT64_MAX) {
        return MESH_SHARE_ENDLESS;
    }

    return mesh_min(lifetime, MESH_SHARE_LONGEST) + MESH_SECOND;
}


mesh_terms_t *
mesh_share_open(mesh_dealing_t *dealing, const mesh_topic_t *topic,
                mesh_str_t worker, const mesh_lifetime_t *lifetime,
                mesh_now_t now)
{
    char    *p = dealing->text;
    uint64_t ids[] = { htole64(topic->call), htole64(topic->parent) };

    mesh_share_name(dealing, topic, worker);

    memcpy(p, ids, sizeof(ids));

    mesh_terms_pack(p + 16,
                    topic->census ? INT64_MAX : now.wall - lifetime->idle);
    mesh_terms_pack(p + 24,
                    topic->census ? INT64_MAX : now.wall - lifetime->halted);
    mesh_terms_pack(p + 32, mesh_share_ttl(lifetime->idle));
    mesh_terms_pack(p + 40, mesh_share_ttl(lifetime->halted));

    dealing->terms.now = now;
    dealing->news.len = 0;
    (void) mesh_share_reopen(dealing);

    return &dealing->terms;
}


uint64_t
mesh_share_reopen(mesh_dealing_t *dealing)
{
    uint64_t call;

    dealing->terms.buf = mesh_buf_fixed(dealing->text, sizeof(dealing->text));
    dealing->terms.buf.len = MESH_DEALING_PREAMBLE;

    memcpy(&call, dealing->text, sizeof(call));

    return le64toh(call);
}


void
mesh_share_close(mesh_dealing_t *dealing, mesh_asked_t asked)
{
    /* no list is longer than a merge of a full session, which fits */

    if (dealing->terms.buf.failed) {
        __builtin_trap();
    }

    dealing->args[5] = mesh_buf_str(&dealing->terms.buf);
    dealing->args[6] = dealing->news;

    dealing->command = (mesh_resp_command_t){
        .script = &mesh_script_terms,
        .nkeys = MESH_SHARE_KEYS,
        .args = dealing->args,
        .nargs = mesh_countof(dealing->args)
                 - (asked != MESH_ASKED_AMEND || dealing->news.len == 0),
    };

    dealing->asked = asked;
    dealing->answered = false;
    dealing->applied = false;
    dealing->offered |= asked == MESH_ASKED_OFFER;
}


const mesh_resp_command_t *
mesh_share_command(const mesh_dealing_t *dealing)
{
    return &dealing->command;
}


const mesh_resp_command_t *
mesh_share_parting(const mesh_dealing_t *dealing)
{
    return dealing->asked == MESH_ASKED_PARTING ? &dealing->command : NULL;
}


bool
mesh_share_is_pressing(const mesh_dealing_t *dealing)
{
    return dealing->pressing;
}


mesh_str_t
mesh_share_news(const mesh_dealing_t *dealing)
{
    return dealing->news;
}


const mesh_session_t *
mesh_share_session(const mesh_dealing_t *dealing)
{
    return &dealing->session;
}


static int64_t
mesh_share_number(const char *fields, size_t field)
{
    return mesh_terms_unpack(fields + 8 * field);
}


static uint32_t
mesh_share_count(const char *fields, size_t field)
{
    return (uint32_t) mesh_share_number(fields, field);
}


static uint64_t
mesh_share_id(const char *fields, size_t field)
{
    uint64_t id;

    memcpy(&id, fields + 8 * field, sizeof(id));

    return le64toh(id);
}


static void
mesh_share_read_session(mesh_session_t *session, const char *fields, size_t n)
{
    size_t          i;
    mesh_counter_t *counter;

    session->head = (mesh_session_head_t){
        .generation = mesh_share_id(fields, MESH_FIELD_GENERATION),
        .creator = mesh_share_id(fields, MESH_FIELD_CREATOR),
        .created = mesh_share_number(fields, MESH_FIELD_CREATED),
        .updated = mesh_share_number(fields, MESH_FIELD_UPDATED),
        .halted = mesh_share_number(fields, MESH_FIELD_HALTED),
        .hops = mesh_share_count(fields, MESH_FIELD_HOPS),
        .calls = mesh_share_count(fields, MESH_FIELD_CALLS),
        .extra_hops = mesh_share_count(fields, MESH_FIELD_EXTRA_HOPS),
        .extra_calls = mesh_share_count(fields, MESH_FIELD_EXTRA_CALLS),
        .turn = mesh_share_count(fields, MESH_FIELD_TURN),
        .controls = mesh_share_count(fields, MESH_FIELD_CONTROLS),
        .in_flight = mesh_share_count(fields, MESH_FIELD_NONE),
        .ncounters = (uint16_t) n,
        .cause = (uint8_t) mesh_share_count(fields, MESH_FIELD_CAUSE),
        .flags = (uint8_t) mesh_share_count(fields, MESH_FIELD_FLAGS),
    };

    memcpy(session->counters, fields + MESH_SHARE_FIXED - 1,
           n * sizeof(*counter));

    for (i = 0; i < n; i++) {
        counter = &session->counters[i];
        *counter =
            (mesh_counter_t){ le64toh(counter->key), le32toh(counter->turn),
                              le32toh(counter->count) };
    }
}


static mesh_breaker_t
mesh_share_read_breaker(const char *fields)
{
    return (mesh_breaker_t){
        .probe = mesh_share_id(fields, MESH_FIELD_PROBE),
        .opened = mesh_share_number(fields, MESH_FIELD_OPENED),
        .lease = mesh_share_number(fields, MESH_FIELD_LEASE),
        .epoch = mesh_share_count(fields, MESH_FIELD_EPOCH),
        .failures = mesh_share_count(fields, MESH_FIELD_FAILURES),
        .open = mesh_share_count(fields, MESH_FIELD_OPEN),
        .forced = mesh_share_count(fields, MESH_FIELD_FORCED),
        .observed = mesh_share_count(fields, MESH_FIELD_OBSERVED),
    };
}


/* "here" is the first of its fields. */

static mesh_sighting_t
mesh_share_read_record(const char *fields, size_t here)
{
    fields += 8 * (here - MESH_FIELD_HERE);

    return (mesh_sighting_t){
        .here = mesh_share_count(fields, MESH_FIELD_HERE),
        .excused = mesh_share_count(fields, MESH_FIELD_EXCUSED),
        .children = (int32_t) mesh_share_count(fields, MESH_FIELD_CHILDREN),
        .purse.allowance = mesh_share_count(fields, MESH_FIELD_ALLOWANCE),
        .purse.spent = mesh_share_count(fields, MESH_FIELD_SPENT),
    };
}


mesh_share_rc_t
mesh_share_hear(mesh_dealing_t *dealing, const mesh_resp_t *reply)
{
    size_t      rest;
    const char *fields;

    if (reply->type == MESH_RESP_NUMBER && reply->number == 0) {
        return MESH_SHARE_CLOSED;
    }

    if (reply->type != MESH_RESP_TEXT || reply->text.len < MESH_SHARE_FIXED) {
        return MESH_SHARE_GARBLED;
    }

    rest = reply->text.len - MESH_SHARE_FIXED;

    if (rest % sizeof(mesh_counter_t) != 0
        || rest > sizeof(dealing->session.counters))
    {
        return MESH_SHARE_GARBLED;
    }

    dealing->answered = true;
    dealing->applied = reply->text.data[0] != 0
                       && (dealing->asked == MESH_ASKED_OFFER
                           || dealing->asked == MESH_ASKED_AMEND);

    /* an amendment has made just the change that came of the earlier state */

    if (dealing->applied && dealing->asked == MESH_ASKED_AMEND) {
        return MESH_SHARE_HEARD;
    }

    dealing->news.len = 0;
    fields = reply->text.data + 1;

    mesh_share_read_session(&dealing->session, fields,
                            rest / sizeof(mesh_counter_t));

    dealing->breaker = mesh_share_read_breaker(fields);
    dealing->own = mesh_share_read_record(fields, MESH_FIELD_HERE);
    dealing->parent = mesh_share_read_record(fields, MESH_FIELD_PARENT_HERE);

    return MESH_SHARE_HEARD;
}


static const mesh_resp_command_t *
mesh_share_give_back(mesh_dealing_t *dealing)
{
    dealing->args[3].len = 0;
    mesh_share_close(dealing, MESH_ASKED_MERGE);

    return &dealing->command;
}


const mesh_resp_command_t *
mesh_share_restore_session(mesh_dealing_t *dealing, mesh_str_t id,
                           const mesh_session_t  *session,
                           const mesh_lifetime_t *lifetime, mesh_now_t now)
{
    mesh_topic_t topic = { .session = id };

    mesh_merge_session(
        mesh_share_open(dealing, &topic, mesh_str(""), lifetime, now), session);

    return mesh_share_give_back(dealing);
}


const mesh_resp_command_t *
mesh_share_restore_breaker(mesh_dealing_t *dealing, uint64_t key,
                           const mesh_breaker_t *breaker, mesh_now_t now)
{
    mesh_topic_t    topic = { .breaker = key };
    mesh_lifetime_t lifetime = { .halted = MESH_SHARE_BREAKER };

    mesh_merge_breaker(
        mesh_share_open(dealing, &topic, mesh_str(""), &lifetime, now),
        breaker);

    return mesh_share_give_back(dealing);
}


const mesh_resp_command_t *
mesh_share_strike(mesh_dealing_t *dealing, mesh_str_t session, uint64_t breaker,
                  uint64_t call, uint64_t parent,
                  const mesh_lifetime_t *lifetime, mesh_now_t now)
{
    mesh_terms_t *terms;
    mesh_topic_t  topic = {
         .session = session, .breaker = breaker, .call = call, .parent = parent
    };

    terms = mesh_share_open(dealing, &topic, mesh_str(""), lifetime, now);

    mesh_amend_release(terms, call);
    mesh_amend_land(terms);

    return mesh_share_give_back(dealing);
}
