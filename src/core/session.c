#include "core/session.h"


_Static_assert(sizeof(mesh_session_head_t) == 72
                   && sizeof(mesh_counter_t) == 16,
               "stores keep this layout");


bool
mesh_session_read(mesh_session_t *session, mesh_str_t bytes)
{
    if (bytes.len < sizeof(session->head) || bytes.len > sizeof(*session)) {
        return false;
    }

    memcpy(session, bytes.data, bytes.len);

    mesh_time_bound(&session->head.created);
    mesh_time_bound(&session->head.updated);
    mesh_time_bound(&session->head.halted);

    return mesh_session_bytes(session).len == bytes.len;
}


bool
mesh_session_valid_id(mesh_str_t id)
{
    char   c;
    size_t i;

    for (i = 0; i < id.len; i++) {
        c = id.data[i];

        if (!(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z')
            && !(c >= '0' && c <= ':') && c != '.' && c != '_' && c != '-')
        {
            return false;
        }
    }

    return id.len != 0 && id.len <= MESH_SESSION_ID_MAX;
}


mesh_session_state_t
mesh_session_state(const mesh_session_head_t *head,
                   const mesh_lifetime_t *lifetime, mesh_msec_t wall)
{
    if (head->cause != MESH_OK) {
        return head->in_flight || wall - head->halted < lifetime->halted
                   ? MESH_IS_HALTED
                   : MESH_IS_ENDED;
    }

    return head->in_flight || wall - head->updated < lifetime->idle
               ? MESH_IS_ACTIVE
               : MESH_IS_ENDED;
}


mesh_str_t
mesh_session_state_name(mesh_session_state_t state)
{
    static const mesh_str_t names[] = {
        [MESH_IS_ACTIVE] = MESH_STR("active"),
        [MESH_IS_HALTED] = MESH_STR("halted"),
        [MESH_IS_ENDED] = MESH_STR("ended"),
        [MESH_IS_PAUSED] = MESH_STR("paused"),
    };

    return names[state];
}


bool
mesh_session_is_trivial(const mesh_session_head_t *head)
{
    return head->calls <= 1 && head->hops == 0 && head->in_flight == 0
           && head->controls == 0 && !(head->flags & MESH_SESSION_NAMED);
}


void
mesh_session_halt(mesh_session_t *session, mesh_code_t cause, mesh_msec_t wall)
{
    session->head.cause = (uint8_t) cause;
    session->head.halted = wall;
    session->head.updated = wall;
    session->head.controls++;
}


/* Returns the number of counters if there is no such one. */

static size_t
mesh_session_find(const mesh_session_t *session, uint64_t key, uint32_t turn)
{
    size_t i;

    for (i = 0; i < session->head.ncounters; i++) {
        if (session->counters[i].key == key
            && session->counters[i].turn == turn) {
            break;
        }
    }

    return i;
}


uint32_t
mesh_session_count(const mesh_session_t *session, uint64_t key, uint32_t turn)
{
    size_t i;

    i = mesh_session_find(session, key, turn);

    return i < session->head.ncounters ? session->counters[i].count : 0;
}


void
mesh_session_set(mesh_session_t *session, uint64_t key, uint32_t turn,
                 uint32_t count)
{
    size_t i;

    i = mesh_session_find(session, key, turn);

    if (i < MESH_SESSION_COUNTERS) {
        session->counters[i] = (mesh_counter_t){ key, turn, count };
        session->head.ncounters += i == session->head.ncounters;
    }
}


void
mesh_session_spend(mesh_session_t *session, uint64_t key, uint32_t turn)
{
    mesh_session_set(session, key, turn,
                     mesh_session_count(session, key, turn) + 1);
}


/* The oldest turn that is counted apart. */

static uint32_t
mesh_session_oldest_turn(const mesh_session_t *session)
{
    uint32_t latest, early;

    latest = session->head.turn;
    early = mesh_session_count(session, MESH_COUNTER_OLDEST, 0);

    return mesh_max(early, latest < MESH_SESSION_TURNS
                               ? 0
                               : latest - MESH_SESSION_TURNS + 1);
}


uint32_t
mesh_session_charged_turn(const mesh_session_t *session, uint32_t turn)
{
    uint32_t oldest;

    oldest = mesh_session_oldest_turn(session);

    return mesh_max(turn, oldest);
}


/* Drops the counters of the turns before "oldest"; returns whether any stay. */

static bool
mesh_session_forget(mesh_session_t *session, uint32_t oldest)
{
    bool     more;
    uint16_t i, kept;
    uint32_t turn;

    for (i = 0, kept = 0, more = false; i < session->head.ncounters; i++) {
        turn = session->counters[i].turn;

        if (turn == 0 || turn >= oldest) {
            session->counters[kept++] = session->counters[i];
            more |= turn != 0;
        }
    }

    session->head.ncounters = kept;

    return more;
}


void
mesh_session_next_turn(mesh_session_t *session)
{
    uint32_t usual, oldest;

    session->head.turn++;

    usual = mesh_session_oldest_turn(session);

    /* turns that each use many edges go early, to leave this one room */

    for (oldest = usual; mesh_session_forget(session, oldest)
                         && session->head.ncounters > MESH_SESSION_COUNTERS / 2;
         oldest++)
    {
        /* void */
    }

    if (oldest != usual) {
        mesh_session_set(session, MESH_COUNTER_OLDEST, 0, oldest);
    }
}
