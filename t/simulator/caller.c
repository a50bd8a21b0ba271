/*
 * Callers and agents: what they send, send again, and answer.
 */

#include <stdio.h>

#include "simulator.h"


#define SIM_CONTEXTS 16 /* the latest that agents were handed */
#define SIM_ERRANDS  12 /* the calls that their callers may send again */


/* A context's texts are set when it is used. */
typedef struct {
    unsigned       session;
    int            from;
    mesh_context_t context;
} sim_place_t;

typedef struct {
    sim_place_t place;
    int         to;
    bool        launch;
    uint64_t    key; /* 0 for none */
    char        body[48];
} sim_errand_t;


static sim_place_t  places[SIM_CONTEXTS];
static sim_errand_t errands[SIM_ERRANDS];
static unsigned     nplaces, nerrands;


void
sim_caller_reset(void)
{
    nplaces = 0;
    nerrands = 0;
}


static void
sim_caller_hear(sim_request_t *r)
{
    const sim_call_t *call = r->call;
    mesh_str_t        session = mesh_str(r->session);

    if (call->plan.subject.item != 0) {
        sim_audit_promise(SIM_PROMISE_TICKET, call->plan.subject.item, session,
                          0);
    }

    if (r->relay.letter != 0) {
        sim_audit_promise(SIM_PROMISE_LETTER, r->relay.letter, session, 0);
    }

    if (call->verdict.code == MESH_CHAIN_CAP_EXCEEDED
        || call->verdict.code == MESH_CALL_LIMIT_EXCEEDED
        || call->ruling.action == MESH_RULING_HALT)
    {
        sim_audit_halt(session, call->moment, false);
    }

    sim_gateway_close(r);
}


static void
sim_caller_begin_run(sim_request_t *r, mesh_flow_t *flow)
{
    const sim_call_t  *call = r->call;
    const mesh_plan_t *plan = &call->plan;

    mesh_run_draft_t draft = {
        .run = { .kind = plan->hop ? MESH_RUN_DISPATCH : MESH_RUN_ENTRY,
                 .entry = plan->hop ? mesh_str("") : plan->to->name,
                 .about = plan->subject,
                 .origin = { .generation = call->verdict.generation,
                             .hop = plan->hop,
                             .slot = r->context.slot },
                 .turn = plan->hop ? call->verdict.turn : 0 },
        .body = mesh_buf_str(&r->body),
    };

    if (r->keyed) {
        mesh_likeness_add(&draft.key, mesh_bytes_of(r->key));
    }

    r->code = mesh_run_begin(flow, &draft, &r->id);
}


static void
sim_caller_hear_run(sim_request_t *r)
{
    if (r->code == MESH_OK) {
        sim_saw(RUN);
        sim_tell("key %llx: run %u", (unsigned long long) r->key,
                 (unsigned) r->id);
        sim_audit_promise(SIM_PROMISE_RUN, r->id, mesh_str(r->session), 0);
    }

    sim_gateway_close(r);
}


static void
sim_caller_launch(sim_request_t *r)
{
    if (!sim_zone_admit(r)) {
        return;
    }

    r->code = r->call->verdict.code;

    sim_gateway_post(r, r->code ? NULL : sim_caller_begin_run,
                     sim_caller_hear_run);
}


static void
sim_caller_send(const sim_errand_t *errand)
{
    sim_request_t *r;
    mesh_facts_t   facts = { .correlation = MESH_STR("trace") };

    r = sim_gateway_accept(sim_gateway_worker(false), SIM_CLIENT);

    r->keyed = errand->key != 0;
    r->key = r->keyed ? errand->key : ++sim.moment;
    r->state = errand->launch ? sim_caller_launch : sim_admission_begin;
    r->done = sim_caller_hear;

    (void) snprintf(r->session, SIM_NAME, "s%u", errand->place.session);
    mesh_buf_add_str(&r->body, mesh_str(errand->body));

    mesh_mac_digest(mesh_str("scope"), mesh_bytes_of(r->key),
                    r->stake.key.claim.scope, MESH_PARCEL_DIGEST);
    mesh_mac_digest(mesh_str("request"), mesh_str(errand->body),
                    r->stake.key.claim.request, MESH_PARCEL_DIGEST);

    facts.call = sim_random();
    facts.generation = sim_random();
    facts.launch = errand->launch;
    facts.session = mesh_str(r->session);

    if (errand->place.from != SIM_NOBODY) {
        r->context = errand->place.context;
        r->context.agent = sim_mesh_name(errand->place.from);
        r->context.session = facts.session;
        facts.context = &r->context;
    }

    if (!errand->launch || facts.context == NULL) {
        facts.name = sim_mesh_name(errand->to);
        facts.to = mesh_policy_agent(r->worker->policy, facts.name);
    }

    mesh_plan_make(&r->call->plan, r->worker->policy, &facts);

    sim_tell("key %llx%s: %s sends %s to %c, at worker %d",
             (unsigned long long) r->key, r->keyed ? ", its own" : "",
             r->session, errand->body, 'a' + errand->to, (int) r->worker->pid);
}


/* It mostly keeps to its edges. */

static int
sim_caller_choose(int from)
{
    int to, tries = 0;

    do {
        to = (int) sim_below(SIM_AGENTS);
    } while (from != SIM_NOBODY && !sim.mesh.agents[from].edges[to].open
             && tries++ < 12);

    return to;
}


void
sim_caller_act(void)
{
    mesh_buf_t    body;
    sim_errand_t *errand;

    if (nerrands != 0 && sim_below(5) < 2) {
        sim_caller_send(&errands[sim_below(mesh_min(nerrands, SIM_ERRANDS))]);
        return;
    }

    errand =
        &errands[nerrands < SIM_ERRANDS ? nerrands : sim_below(SIM_ERRANDS)];
    nerrands++;

    *errand = (sim_errand_t){ .place.from = SIM_NOBODY };

    if (nplaces != 0 && !sim_chance(3)) {
        errand->place = places[sim_below(mesh_min(nplaces, SIM_CONTEXTS))];

    } else if (sim.sessions < 3
               || (sim.sessions < SIM_SESSIONS && sim_chance(3))) {
        errand->place.session = sim.sessions++;

    } else {
        errand->place.session = sim.sessions - 1 - sim_below(3);
    }

    errand->launch = sim_chance(8);
    errand->to = sim_caller_choose(errand->place.from);
    errand->to = errand->launch && sim_chance(2) ? 0 : errand->to;
    errand->key = sim_chance(2) ? ++sim.moment : 0;

    body = mesh_buf_fixed(errand->body, sizeof(errand->body) - 1);
    sim_mesh_write_handoff(&body);

    sim_caller_send(errand);
}


static void
sim_caller_keep_context(const sim_call_t *call)
{
    const mesh_event_t *subject = &call->plan.subject;

    places[nplaces++ % SIM_CONTEXTS] = (sim_place_t){
        .session = sim_session_number(subject->session),
        .from = sim_mesh_agent(subject->agent),
        .context = { .generation = call->verdict.generation,
                     .call = call->ticket.call,
                     .slot = call->ticket.slot,
                     .turn = call->verdict.turn,
                     .depth = subject->head.depth,
                     .issued = sim.now.wall },
    };
}


/* An agent has done its work before a 500 or a timeout, but not a 4xx. */

void
sim_caller_serve(sim_request_t *r)
{
    static const struct {
        mesh_code_t code;
        uint16_t    status;
    } failures[] = {
        { MESH_AGENT_UNREACHABLE, 502 }, { MESH_AGENT_UNREACHABLE, 502 },
        { MESH_AGENT_UNREACHABLE, 502 }, { MESH_AGENT_ERROR, 500 },
        { MESH_AGENT_ERROR, 500 },       { MESH_AGENT_TIMEOUT, 504 },
        { MESH_CALL_REJECTED, 429 },     { MESH_CALL_REJECTED, 422 },
    };

    unsigned        i;
    bool            ails;
    mesh_outcome_t *outcome = &r->call->outcome;

    ails = sim_mesh_agent(r->call->plan.to->name) == sim.ailing;

    if (sim.calm || sim_below(5) >= (ails ? 4 : 1)) {
        *outcome = (mesh_outcome_t){ .status = 200, .reached = true };

    } else if (sim_chance(60)) {
        *outcome = (mesh_outcome_t){ .code = MESH_CALL_REJECTED,
                                     .status = 402,
                                     .reached = true,
                                     .persistent = true };

    } else {
        i = sim_below(mesh_countof(failures));

        *outcome = (mesh_outcome_t){ .code = failures[i].code,
                                     .status = failures[i].status,
                                     .reached = failures[i].status != 502 };
    }

    outcome->again = true;
    r->output.len = 0;

    if (outcome->code == MESH_OK) {
        sim_mesh_write_handoff(&r->output);
    }

    if (outcome->reached) {
        r->at_agent = true;
        r->wake = sim.now.mono + (sim_chance(3) ? sim_below(1000) : 0);

        sim_oracle_arrive(r, outcome->code != MESH_CALL_REJECTED);
        sim_caller_keep_context(r->call);
    }
}
