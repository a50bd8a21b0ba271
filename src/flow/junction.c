#include <errno.h>

#include "core/fanout.h"
#include "flow/cargo.h"
#include "flow/escalation.h"
#include "flow/junction.h"


#define MESH_JUNCTION_WHY_MAX 512


/* The steps that have arrived at one. */

typedef struct {
    size_t              n;
    const mesh_stint_t *from[MESH_JOIN_MAX_NAMES];
} mesh_junction_party_t;


static void
mesh_junction_party(const mesh_course_t *course, const mesh_stint_t *stint,
                    mesh_junction_party_t *party)
{
    uint32_t            number;
    const mesh_stint_t *from;

    for (party->n = 0; party->n < MESH_JOIN_MAX_NAMES; party->n++) {
        number = mesh_course_arrival(stint, party->n);
        from = number != 0 ? mesh_course_find(course, number) : NULL;

        if (from == NULL) {
            return;
        }

        party->from[party->n] = from;
    }
}


/* The set that has only that agent; an empty one if the join lacks it. */

static uint32_t
mesh_junction_bit(const mesh_join_t *join, mesh_str_t name)
{
    int place;

    place = mesh_join_find(join, name);

    return place < 0 ? 0 : (uint32_t) 1 << place;
}


static uint32_t
mesh_junction_arrived(const mesh_course_t *course, const mesh_stint_t *stint,
                      const mesh_join_t *join)
{
    size_t                i;
    uint32_t              arrived;
    mesh_junction_party_t party;

    mesh_junction_party(course, stint, &party);

    for (i = 0, arrived = 0; i < party.n; i++) {
        arrived |= mesh_junction_bit(join, party.from[i]->speaker);
    }

    return arrived;
}


bool
mesh_junction_awaits(const mesh_course_t *course, const mesh_agent_t *to,
                     const mesh_stint_t *from)
{
    return course->run.kind == MESH_RUN_ENTRY && to->part.join != NULL
           && mesh_join_find(to->part.join, from->speaker) >= 0;
}


/* It is a hop from the last to arrive, whose earlier share this replaces. */

static void
mesh_junction_admit(mesh_course_t *course, mesh_stint_t *stint,
                    const mesh_stint_t *from)
{
    size_t                i, n;
    uint32_t              numbers[MESH_JOIN_MAX_NAMES];
    mesh_junction_party_t party;

    mesh_junction_party(course, stint, &party);

    for (i = 0, n = 0; i < party.n && n < MESH_JOIN_MAX_NAMES - 1; i++) {
        if (!mesh_str_eq(party.from[i]->speaker, from->speaker)) {
            numbers[n++] = party.from[i]->leg.number;
        }
    }

    numbers[n++] = from->leg.number;

    stint->arrivals = mesh_course_copy(
        course, (mesh_str_t){ n * sizeof(numbers[0]), (char *) numbers });

    stint->leg.parent = from->leg.number;
    stint->leg.caller = from->speaker;
    stint->leg.depth = mesh_max(stint->leg.depth, from->leg.depth + 1);
    stint->parent_call = from->leg.call;
    stint->aside = stint->aside && from->aside;
}


bool
mesh_junction_arrive(mesh_course_t *course, const mesh_agent_t *to,
                     const mesh_stint_t *from)
{
    mesh_stint_t      *stint, *round;
    const mesh_join_t *join = to->part.join;

    round = NULL;

    mesh_course_each (stint, course) {
        if (stint->arrivals.len && mesh_str_eq(stint->leg.agent, to->name)) {
            round = stint;
        }
    }

    if (round != NULL && round->leg.state != MESH_LEG_JOINING) {
        if (!(mesh_junction_arrived(course, round, join)
              & mesh_junction_bit(join, from->speaker)))
        {
            return false;
        }

        round = NULL;
    }

    if (round == NULL) {
        round = mesh_course_follow(course, from, to->name);
        if (round == NULL) {
            return false;
        }

        round->leg.state = MESH_LEG_JOINING;
        round->input = 0;
        round->due = course->flow->now.wall + join->timeout;
    }

    mesh_junction_admit(course, round, from);

    return true;
}


static void
mesh_junction_merge(mesh_course_t *course, const mesh_junction_party_t *party,
                    mesh_buf_t *payload, mesh_buf_t *filled)
{
    size_t              i;
    mesh_txn_t         *txn;
    mesh_cargo_t        cargoes[MESH_JOIN_MAX_NAMES] = { 0 };
    mesh_contribution_t shares[MESH_JOIN_MAX_NAMES] = { 0 };

    txn = &course->flow->txn;

    for (i = 0; i < party->n; i++) {
        mesh_cargo_get(txn, course->run.id, party->from[i]->yield, &cargoes[i]);

        shares[i] =
            (mesh_contribution_t){ party->from[i]->speaker, cargoes[i].payload,
                                   cargoes[i].filled };
    }

    mesh_fanout_merge(shares, party->n, payload, filled);
    mesh_store_fail(txn, payload->failed || filled->failed ? ENOMEM : 0);

    for (i = 0; i < party->n; i++) {
        mesh_buf_free(&cargoes[i].memory);
    }
}


static void
mesh_junction_go(mesh_course_t *course, mesh_stint_t *stint)
{
    mesh_buf_t            payload = { 0 }, filled = { 0 };
    mesh_event_t          event;
    mesh_junction_party_t party;

    mesh_junction_party(course, stint, &party);
    mesh_junction_merge(course, &party, &payload, &filled);

    if (mesh_cargo_has_room(course, payload.len, 0)) {
        stint->leg.state = MESH_LEG_READY;
        stint->due = 0;
        stint->input = mesh_cargo_keep(course, mesh_buf_str(&payload),
                                       mesh_buf_str(&filled));

        event = mesh_course_subject(course, stint);
        event.count = (uint32_t) party.n;

        mesh_flow_record(course->flow, MESH_EVENT_RUN_JOINED, &event);

    } else {
        mesh_course_fail(course, stint, MESH_GATEWAY_FULL, 503,
                         mesh_str("The store has no room for what the join has "
                                  "gathered; raise max_size."));
    }

    mesh_buf_free(&payload);
    mesh_buf_free(&filled);
}


static void
mesh_junction_fail(mesh_course_t *course, mesh_stint_t *stint,
                   const mesh_join_t *join, uint32_t arrived)
{
    char        memory[MESH_JUNCTION_WHY_MAX];
    size_t      i;
    mesh_buf_t  why;
    const char *separator;

    mesh_item_t item = {
        .about = mesh_course_subject(course, stint),
        .origin = mesh_course_origin(course, stint),
    };

    why = mesh_buf_fixed(memory, sizeof(memory));
    separator = " ";

    mesh_buf_printf(&why, "\"%.*s\" was not called: its wait_for still lacked",
                    MESH_FMT(stint->leg.agent));

    for (i = 0; i < join->nnames; i++) {
        if (!((arrived | join->optional) & (uint32_t) 1 << i)) {
            mesh_buf_printf(&why, "%s\"%.*s\"", separator,
                            MESH_FMT(join->names[i]));
            separator = ", ";
        }
    }

    mesh_buf_add_text(&why, ".");

    item.why = mesh_course_copy(course, mesh_buf_str(&why));
    item.about.head.code = MESH_FAN_IN_TIMEOUT;
    item.about.head.time = course->flow->now.wall;
    item.about.rule = mesh_str("wait_for");

    mesh_course_fail(course, stint, MESH_FAN_IN_TIMEOUT, 504, item.why);

    stint->leg.item = mesh_escalation_open(course->flow, &item);
}


/* The join's contributors that have a live step. */

static uint32_t
mesh_junction_coming(const mesh_course_t *course, const mesh_stint_t *stint,
                     const mesh_join_t *join)
{
    uint32_t            coming;
    const mesh_stint_t *other;

    coming = 0;

    mesh_course_each (other, course) {
        if (other != stint && mesh_course_is_live(other)) {
            coming |= mesh_junction_bit(join, other->leg.agent);
        }
    }

    return coming;
}


/* How much a junction still waits for; each level gives up more. */

typedef enum {
    MESH_JUNCTION_ALL = 0,
    MESH_JUNCTION_REQUIRED,
    MESH_JUNCTION_NOTHING
} mesh_junction_patience_t;


/* Returns whether it has gone or failed. */

static bool
mesh_junction_try(mesh_course_t *course, mesh_stint_t *stint,
                  mesh_junction_patience_t patience)
{
    uint32_t            arrived;
    const mesh_join_t  *join;
    const mesh_agent_t *agent;

    agent = mesh_policy_agent(course->flow->policy, stint->leg.agent);
    join = agent != NULL ? agent->part.join : NULL;

    /* a reload has taken its wait_for away */

    if (join == NULL) {
        mesh_junction_go(course, stint);
        return true;
    }

    if (stint->due <= course->flow->now.wall) {
        patience = MESH_JUNCTION_NOTHING;
    }

    arrived = mesh_junction_arrived(course, stint, join);

    if (!mesh_join_is_met(join, arrived)) {
        if (patience == MESH_JUNCTION_NOTHING) {
            mesh_junction_fail(course, stint, join, arrived);
        }

    } else if (patience != MESH_JUNCTION_ALL
               || !(mesh_junction_coming(course, stint, join) & join->optional
                    & ~arrived))
    {
        mesh_junction_go(course, stint);
    }

    return stint->leg.state != MESH_LEG_JOINING;
}


/* Settles the first one that it can, and returns whether there was one. */

static bool
mesh_junction_settle(mesh_course_t *course, mesh_junction_patience_t patience)
{
    mesh_stint_t *stint;

    mesh_course_each (stint, course) {
        if (stint->leg.state == MESH_LEG_JOINING
            && mesh_junction_try(course, stint, patience))
        {
            return true;
        }
    }

    return false;
}


static bool
mesh_junction_is_stuck(const mesh_course_t *course)
{
    const mesh_stint_t *stint;

    mesh_course_each (stint, course) {
        if (mesh_course_is_live(stint) && stint->leg.state != MESH_LEG_JOINING)
        {
            return false;
        }
    }

    return true;
}


/* Where only junctions are left, one that goes may yet bring another's share.
 */

void
mesh_junction_review(mesh_course_t *course)
{
    while (mesh_junction_settle(course, MESH_JUNCTION_ALL)
           || (mesh_junction_is_stuck(course)
               && (mesh_junction_settle(course, MESH_JUNCTION_REQUIRED)
                   || mesh_junction_settle(course, MESH_JUNCTION_NOTHING))))
    {
        /* void */
    }
}
