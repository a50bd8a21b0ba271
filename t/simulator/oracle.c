/*
 * The oracle: it sees each call that reaches an agent, and what people have
 * allowed.  It reads neither the zone nor the store.
 */

#include "simulator.h"


#define SIM_SIGHTINGS 8192
#define SIM_KEYS      8192
#define SIM_ITEMS     4096


/* An attempt that counts against a cap, with the caps of its worker. */
typedef struct {
    uint64_t moment;
    unsigned session;
    unsigned turn; /* 0 unless caps are by turn */
    int      from;
    int      to;
    bool     retry;
    bool     on_edge;
    bool     forgiven;
    unsigned hops;
    unsigned calls;
    unsigned traversals;
    unsigned retries;
    unsigned granted;
    unsigned grants;
} sim_sighting_t;

typedef struct {
    uint64_t key;
    unsigned acts; /* by agents that are not idempotent */
    unsigned permits;
} sim_work_t;

typedef struct {
    uint64_t         call; /* a hash; 0 unless it was approved */
    mesh_item_kind_t kind;
    bool             acted;
    bool             passed;
} sim_consent_t;


static struct {
    sim_sighting_t sightings[SIM_SIGHTINGS];
    size_t         nsightings;
    sim_work_t     works[SIM_KEYS];
    size_t         nworks;
    sim_consent_t  consents[SIM_ITEMS];
    unsigned       granted[SIM_SESSIONS];
    unsigned       grants[SIM_SESSIONS];
    sim_mesh_t     least, most; /* of the caps that workers have had */
} oracle;


void
sim_oracle_reset(void)
{
    memset(&oracle, 0, sizeof(oracle));

    oracle.least.hops = UINT32_MAX;
    oracle.least.calls = UINT32_MAX;
}


void
sim_oracle_read(const sim_mesh_t *mesh)
{
    oracle.least.hops = mesh_min(oracle.least.hops, mesh->hops);
    oracle.least.calls = mesh_min(oracle.least.calls, mesh->calls);
    oracle.most.hops = mesh_max(oracle.most.hops, mesh->hops);
    oracle.most.calls = mesh_max(oracle.most.calls, mesh->calls);
}


static sim_work_t *
sim_oracle_work(uint64_t key)
{
    size_t i;

    for (i = 0; i < oracle.nworks && oracle.works[i].key != key; i++) {
        /* void */
    }

    if (i == SIM_KEYS) {
        sim_fail("calls do not end");
    }

    oracle.nworks += i == oracle.nworks;
    oracle.works[i].key = key;

    return &oracle.works[i];
}


static sim_consent_t *
sim_oracle_consent(uint32_t item)
{
    if (item >= SIM_ITEMS) {
        sim_fail("items do not end");
    }

    return &oracle.consents[item];
}


static uint64_t
sim_oracle_hash(const mesh_event_t *about, mesh_str_t handoff)
{
    return mesh_str_hash(
        handoff, mesh_str_hash(about->agent, mesh_str_hash(about->session, 0)));
}


void
sim_oracle_approve(const mesh_item_t *item)
{
    if (item->kind != MESH_ITEM_ESCALATION) {
        sim_oracle_consent(item->id)->kind = item->kind;
        sim_oracle_consent(item->id)->call =
            sim_oracle_hash(&item->about, item->handoff);
    }
}


void
sim_oracle_pass(uint32_t item)
{
    sim_oracle_consent(item)->passed = true;
}


void
sim_oracle_permit(uint64_t key)
{
    sim_oracle_work(key)->permits++;
}


void
sim_oracle_grant(mesh_str_t session, unsigned more)
{
    if (more != 0) {
        sim_saw(GRANT);

        oracle.granted[sim_session_number(session)] += more;
        oracle.grants[sim_session_number(session)]++;
    }
}


/* A crash may lose the last counts, but with sync=each only of retries. */

void
sim_oracle_crash(void)
{
    size_t          i;
    sim_sighting_t *s;

    for (i = 0; i < oracle.nsightings; i++) {
        s = &oracle.sightings[i];
        s->forgiven |= s->moment > sim.durable && (!sim.sync_each || s->retry);
    }
}


static void
sim_oracle_check_cap(const sim_sighting_t *s, const char *cap, unsigned spent,
                     unsigned limit)
{
    if (spent > limit) {
        sim_fail("a cap is passed: s%u has spent %u of %s, and may spend %u",
                 s->session, spent, cap, limit);
    }
}


/*
 * A grant counts from what is spent, so after a reload that has lowered a cap
 * each may be worth that much more.
 */

static void
sim_oracle_check_sighting(const sim_sighting_t *s)
{
    size_t                i;
    unsigned              hops = 0, calls = 0, traversals = 0, retries = 0;
    const sim_sighting_t *t;

    for (i = 0; i < oracle.nsightings; i++) {
        t = &oracle.sightings[i];

        if (t->session != s->session || t->moment > s->moment || t->forgiven) {
            continue;
        }

        calls += !t->retry;

        if (t->turn == s->turn) {
            retries += t->retry && t->to == s->to;
            hops += !t->retry && t->from != SIM_NOBODY;
            traversals += t->on_edge && t->from == s->from && t->to == s->to;
        }
    }

    if (s->retry) {
        sim_oracle_check_cap(s, "max_retries", retries, s->retries);
        return;
    }

    sim_oracle_check_cap(s, "max_agent_calls", calls,
                         s->calls + s->granted
                             + s->grants
                                   * (oracle.most.calls - oracle.least.calls));

    if (s->from != SIM_NOBODY) {
        sim_oracle_check_cap(
            s, "max_chain_events", hops,
            s->hops + s->granted
                + s->grants * (oracle.most.hops - oracle.least.hops));
    }

    if (s->on_edge && s->traversals != 0) {
        sim_oracle_check_cap(s, "max_traversals", traversals, s->traversals);
    }
}


/* Calls arrive out of the order of their admissions, so this is done last. */

void
sim_oracle_check_caps(void)
{
    size_t i;

    for (i = 0; i < oracle.nsightings; i++) {
        if (!oracle.sightings[i].forgiven) {
            sim_oracle_check_sighting(&oracle.sightings[i]);
        }
    }
}


static void
sim_oracle_sight(const sim_request_t *r, int from, int to)
{
    const sim_call_t   *call = r->call;
    const sim_mesh_t   *mesh = &r->worker->mesh;
    const mesh_event_t *about = &call->plan.subject;

    sim_sighting_t s = {
        .moment = call->moment,
        .session = sim_session_number(about->session),
        .turn = mesh->per_turn ? call->verdict.turn : 0,
        .from = from,
        .to = to,
        .retry = call->attempts > 1,
        .hops = mesh->hops,
        .calls = mesh->calls,
        .retries = mesh->retries,
    };

    s.granted = oracle.granted[s.session];
    s.grants = oracle.grants[s.session];
    s.on_edge = !s.retry && from != SIM_NOBODY && call->plan.warrant == NULL;

    if (s.on_edge && !mesh->agents[from].edges[to].open) {
        sim_fail("a call has taken an edge that is not there");
    }

    s.traversals = s.on_edge ? mesh->agents[from].edges[to].traversals : 0;

    sim_oracle_check_cap(&s, "max_call_depth", about->head.depth, mesh->depth);

    if (oracle.nsightings == SIM_SIGHTINGS) {
        sim_fail("calls do not end");
    }

    oracle.sightings[oracle.nsightings++] = s;
}


static void
sim_oracle_check_company(const sim_request_t *r, const sim_agent_t *agent)
{
    unsigned             n = 0;
    const mesh_event_t  *about = &r->call->plan.subject, *other;
    const sim_request_t *q;

    for (q = sim.requests; q != NULL; q = q->next) {
        other = &q->call->plan.subject;

        if (!q->at_agent) {
            continue;
        }

        n += mesh_str_eq(other->agent, about->agent);

        if (q != r && about->item != 0 && other->item == about->item) {
            sim_fail("an approval is used twice: item %u, by two calls at once",
                     (unsigned) about->item);
        }
    }

    if (agent->in_flight != 0 && n > agent->in_flight) {
        sim_fail("a cap is passed: %u calls are at an agent that takes %u", n,
                 agent->in_flight);
    }
}


/* An idempotent agent may get an approved call again until it has answered. */

static void
sim_oracle_check_approval(const sim_request_t *r, const sim_agent_t *agent,
                          bool acts)
{
    static const sim_situation_t patterns[MESH_ITEM_KINDS] = {
        [MESH_ITEM_PAUSE] = SIM_SAW_PAUSE,
        [MESH_ITEM_QUEUE] = SIM_SAW_QUEUE,
        [MESH_ITEM_HANDOVER] = SIM_SAW_HANDOVER,
    };

    mesh_str_t          handoff = mesh_buf_str(&r->body);
    const mesh_event_t *about = &r->call->plan.subject;
    sim_consent_t      *consent = sim_oracle_consent(about->item);

    if (about->item == 0 && !(agent->review && sim_mesh_is_large(handoff))) {
        return;
    }

    if (consent->call != sim_oracle_hash(about, handoff)) {
        sim_fail("a call has passed that nobody approved: key %llx, item %u",
                 (unsigned long long) r->key, (unsigned) about->item);
    }

    if (consent->passed
        || (consent->acted && sim_oracle_work(r->key)->permits == 0))
    {
        sim_fail("an approval is used twice: item %u", (unsigned) about->item);
    }

    consent->acted |= acts && !agent->idempotent;

    sim_count(patterns[consent->kind]);
}


static void
sim_oracle_count(const sim_request_t *r, const sim_agent_t *agent)
{
    sim_saw(ARRIVAL);

    if (r->call->attempts > 1) {
        sim_saw(RETRY);

    } else if (r->purpose == SIM_REPLAY) {
        sim_saw(REPLAY);

    } else if (r->purpose == SIM_UNDO) {
        sim_saw(UNDO);

    } else if (r->purpose == SIM_STEP && agent->joins[0] != SIM_NOBODY
               && memmem(r->body.data, r->body.len, "\"b\"", 3) != NULL)
    {
        sim_saw(JOIN);
    }
}


void
sim_oracle_arrive(const sim_request_t *r, bool acts)
{
    int                 to;
    sim_work_t         *work = sim_oracle_work(r->key);
    const sim_call_t   *call = r->call;
    const sim_agent_t  *agent;
    const mesh_event_t *about = &call->plan.subject;

    to = sim_mesh_agent(about->agent);
    agent = &r->worker->mesh.agents[to];

    sim_tell(
        "key %llx reaches %.*s in %.*s from \"%.*s\", at worker %d: purpose "
        "%d, attempt %u, item %u; it will answer %u",
        (unsigned long long) r->key, MESH_FMT(about->agent),
        MESH_FMT(about->session), MESH_FMT(about->caller), (int) r->worker->pid,
        (int) r->purpose, call->attempts, (unsigned) about->item,
        (unsigned) call->outcome.status);

    sim_oracle_count(r, agent);
    sim_oracle_check_company(r, agent);
    sim_oracle_check_approval(r, agent, acts);

    if (!agent->idempotent && work->acts > work->permits) {
        sim_fail("a call that is not idempotent is sent twice: key %llx",
                 (unsigned long long) r->key);
    }

    work->acts += acts && !agent->idempotent;

    if (!call->plan.undoes
        && sim_audit_was_halted(about->session, call->moment)) {
        sim_fail("a halt is lost: %.*s goes on", MESH_FMT(about->session));
    }

    /* no cap binds what an operator has ordered */

    if (!call->plan.ordered) {
        sim_oracle_sight(r, sim_mesh_agent(about->caller), to);
    }
}
