#include "core/explain.h"
#include "core/rehearsal.h"
#include "core/screen.h"


#define MESH_REHEARSAL_TEXT 1024


typedef struct {
    const mesh_rehearsal_t *call;
    mesh_buf_t             *out;

    mesh_context_t context;
    mesh_plan_t    plan;
    mesh_scene_t   scene;
    mesh_verdict_t verdict;

    const mesh_screen_t *screen; /* NULL if the call did not come to one */
    mesh_screening_t     screening;
    const mesh_review_t *review; /* that stops it, whatever the dice say */

    mesh_json_scan_t route_scan;
    mesh_json_scan_t screen_scan;
    char             why[MESH_REHEARSAL_TEXT];
} mesh_rehearsal_run_t;


static void
mesh_rehearsal_plan(mesh_rehearsal_run_t *run, const mesh_policy_t *policy)
{
    mesh_facts_t facts = {
        .name = run->call->to,
        .to = mesh_policy_agent(policy, run->call->to),
        .new_session = MESH_STR("new"),
        .call = 2,
        .generation = 1,
    };

    /* a hop follows the entry call to its caller */

    if (run->call->from.len != 0) {
        run->context = (mesh_context_t){
            .agent = mesh_str_clip(run->call->from, MESH_NAME_MAX + 1),
            .session = facts.new_session,
            .generation = facts.generation,
            .issued = run->call->now.wall,
            .call = 1,
            .depth = 1,
            .turn = 1,
        };

        run->scene.session.head = (mesh_session_head_t){
            .generation = facts.generation, .calls = 1, .turn = 1
        };

        facts.context = &run->context;
    }

    mesh_plan_make(&run->plan, policy, &facts);
}


static void
mesh_rehearsal_scan(const mesh_rehearsal_run_t *run,
                    const mesh_json_fields_t *fields, mesh_json_scan_t *scan)
{
    mesh_json_scan_init(scan, fields, run->plan.to->handoff_root,
                        run->call->body);

    (void) mesh_json_scan_run(scan, SIZE_MAX);
}


static void
mesh_rehearsal_screen(mesh_rehearsal_run_t *run)
{
    size_t       i;
    mesh_buf_t   why;
    mesh_plan_t *plan;

    plan = &run->plan;
    why = mesh_buf_fixed(run->why, sizeof(run->why));

    run->screen = plan->to->screen;
    mesh_rehearsal_scan(run, run->screen->fields, &run->screen_scan);
    run->screening = mesh_screen_run(run->screen, &run->screen_scan, &why);

    if (run->screening.breach != NULL) {
        plan->barred = MESH_RULE_VIOLATED;
        plan->rule = mesh_str(run->screening.breach);
        plan->why = mesh_buf_str(&why);
        return;
    }

    for (i = 0; i < run->screen->nreviews && run->review == NULL; i++) {
        if ((run->screening.fired >> i & 1)
            && run->screen->reviews[i].sample >= 1) {
            run->review = &run->screen->reviews[i];
        }
    }

    if (run->review != NULL) {
        plan->rule = run->review->name;
        plan->queued = run->review->kind == MESH_ITEM_QUEUE;
        plan->pending = run->review->kind == MESH_ITEM_HANDOVER
                            ? MESH_HANDOVER
                            : MESH_REVIEW_PENDING;
    }
}


static void
mesh_rehearsal_decide(mesh_rehearsal_run_t *run)
{
    mesh_buf_t     why;
    mesh_plan_t   *plan;
    mesh_footing_t footing = { .vitals = &run->call->vitals,
                               .in_flight = run->call->in_flight };

    plan = &run->plan;

    if (mesh_plan_fields(plan) != NULL) {
        why = mesh_buf_fixed(run->why, sizeof(run->why));

        mesh_rehearsal_scan(run, mesh_plan_fields(plan), &run->route_scan);
        mesh_plan_match(plan, &run->route_scan, &why);
    }

    if (!plan->disowned && !plan->barred && plan->to->screen != NULL) {
        mesh_rehearsal_screen(run);
    }

    run->scene.now = run->call->now;
    run->scene.breaker = run->call->breaker;

    mesh_admit_decide(plan, &footing, &run->scene, &run->verdict);
}


/* Starts an item of a list or, with a key, a member of an object. */

static void
mesh_rehearsal_next(mesh_buf_t *out, const char *key, const char *text)
{
    if (out->len != 0 && out->data[out->len - 1] != '{'
        && out->data[out->len - 1] != '[')
    {
        mesh_buf_add_text(out, ",");
    }

    if (key != NULL) {
        mesh_buf_printf(out, "\"%s\":", key);
    }

    mesh_buf_add_text(out, text);
}


static void
mesh_rehearsal_text(mesh_buf_t *out, const char *key, mesh_str_t text)
{
    mesh_rehearsal_next(out, key, text.len ? "" : "null");

    if (text.len != 0) {
        mesh_buf_add_json(out, text);
    }
}


static void
mesh_rehearsal_flag(mesh_buf_t *out, const char *key, bool flag)
{
    mesh_rehearsal_next(out, key, flag ? "true" : "false");
}


static void
mesh_rehearsal_number(mesh_buf_t *out, const char *key, uint32_t number)
{
    mesh_rehearsal_next(out, key, number != MESH_UNLIMITED ? "" : "null");

    if (number != MESH_UNLIMITED) {
        mesh_buf_add_uint(out, number);
    }
}


/* Names an agent that the mesh lacks, and the one that was likely meant. */

static void
mesh_rehearsal_hint(const mesh_rehearsal_run_t *run, mesh_buf_t *text)
{
    mesh_str_t name, near;

    name = run->plan.to == NULL ? run->plan.subject.agent : run->context.agent;
    near = mesh_policy_suggest(run->plan.policy, name);

    mesh_buf_printf(text, "The mesh has no agent \"%.*s\"", MESH_FMT(name));

    if (near.len != 0) {
        mesh_buf_printf(text, "; did you mean \"%.*s\"?", MESH_FMT(near));

    } else {
        mesh_buf_add_text(text, ".");
    }
}


static void
mesh_rehearsal_add_verdict(const mesh_rehearsal_run_t *run)
{
    char                memory[MESH_REHEARSAL_TEXT];
    mesh_buf_t          detail, *out;
    mesh_code_t         code;
    const mesh_event_t *event;

    out = run->out;
    code = run->verdict.code;
    event = &run->scene.events.items[0];
    detail = mesh_buf_fixed(memory, sizeof(memory));

    if (run->plan.to == NULL || (run->plan.hop && run->plan.from == NULL)) {
        mesh_rehearsal_hint(run, &detail);

    } else if (code == MESH_REVIEW_PENDING
               || run->verdict.cause == MESH_HANDOVER) {
        mesh_screen_explain(run->review, &run->screen_scan, &detail);

    } else if (code != MESH_OK) {
        mesh_explain_refusal(&run->plan, &run->verdict, &detail);
    }

    mesh_rehearsal_text(out, "from", event->caller);
    mesh_rehearsal_text(out, "to", event->agent);
    mesh_rehearsal_flag(out, "passes", code == MESH_OK);
    mesh_rehearsal_text(out, "decision",
                        mesh_event_decision_name(event->head.decision));
    mesh_rehearsal_text(out, "code", mesh_code_info(code)->name);
    mesh_rehearsal_number(out, "status",
                          code ? event->head.status : MESH_UNLIMITED);
    mesh_rehearsal_text(out, "rule", event->rule);
    mesh_rehearsal_text(out, "detail", mesh_buf_str(&detail));
}


static void
mesh_rehearsal_add_way(const mesh_rehearsal_run_t *run, size_t i)
{
    char               memory[MESH_REHEARSAL_TEXT];
    bool               holds;
    mesh_buf_t         why, *out;
    const mesh_way_t  *way;
    const mesh_edge_t *edge;

    out = run->out;
    way = &run->plan.route->ways[i];
    edge = way->edge;
    holds = run->plan.ways >> i & 1;
    why = mesh_buf_fixed(memory, sizeof(memory));

    if (!holds) {
        (void) mesh_cond_holds(way->cond, &run->route_scan, &why);
        mesh_buf_add_text(&why, why.len ? "" : "the condition is false");
    }

    mesh_rehearsal_next(out, NULL, "{");
    mesh_rehearsal_text(out, "name", edge->name);
    mesh_rehearsal_text(out, "to", edge->target);
    mesh_rehearsal_number(out, "line",
                          edge->mark.line ? edge->mark.line : MESH_UNLIMITED);
    mesh_rehearsal_text(out, "condition", edge->condition);
    mesh_rehearsal_flag(out, "holds", holds);
    mesh_rehearsal_text(out, "why", mesh_buf_str(&why));
    mesh_rehearsal_flag(out, "chosen", edge == run->verdict.edge);
    mesh_rehearsal_number(out, "max_traversals", edge->max_traversals);
    mesh_rehearsal_text(out, "on_exhausted",
                        edge->on_exhausted ? edge->on_exhausted->name
                                           : mesh_str(""));
    mesh_buf_add_text(out, "}");
}


static void
mesh_rehearsal_add_review(const mesh_rehearsal_run_t *run, size_t i)
{
    mesh_buf_t          *out;
    const mesh_review_t *review;

    out = run->out;
    review = &run->screen->reviews[i];

    mesh_rehearsal_next(out, NULL, "{");
    mesh_rehearsal_text(out, "name", review->name);
    mesh_rehearsal_text(out, "when", review->text);
    mesh_rehearsal_text(out, "pattern",
                        mesh_str(mesh_item_kind_names[review->kind]));
    mesh_buf_printf(out, ",\"priority\":\"P%d\",\"sample\":%g",
                    (int) review->priority, review->sample);
    mesh_rehearsal_text(out, "skill", review->skill);
    mesh_rehearsal_flag(out, "fires", run->screening.fired >> i & 1);
    mesh_rehearsal_flag(out, "chosen", review == run->review);
    mesh_buf_add_text(out, "}");
}


static void
mesh_rehearsal_add_screen(const mesh_rehearsal_run_t *run)
{
    size_t      i, n;
    const char *rules;

    rules = "";

    if (run->verdict.code == MESH_RULE_VIOLATED) {
        rules = "broken";

    } else if (run->plan.barred == MESH_OK && run->plan.to != NULL
               && run->plan.to->rules != NULL)
    {
        rules = "met";
    }

    mesh_rehearsal_text(run->out, "agent_rules", mesh_str(rules));
    mesh_rehearsal_next(run->out, "reviews", "[");

    n = run->screen && !run->screening.breach ? run->screen->nreviews : 0;

    for (i = 0; i < n; i++) {
        mesh_rehearsal_add_review(run, i);
    }

    mesh_buf_add_text(run->out, "]");
}


static void
mesh_rehearsal_depend(mesh_buf_t *out, const char *rule, uint32_t limit,
                      const char *counts)
{
    if (limit != MESH_UNLIMITED) {
        mesh_rehearsal_next(out, NULL, "{");
        mesh_rehearsal_text(out, "rule", mesh_str(rule));
        mesh_rehearsal_number(out, "limit", limit);
        mesh_rehearsal_text(out, "counts", mesh_str(counts));
        mesh_buf_add_text(out, "}");
    }
}


/* What may rule otherwise on the same call, later in a session. */

static void
mesh_rehearsal_add_limits(const mesh_rehearsal_run_t *run)
{
    mesh_buf_t          *out;
    const mesh_agent_t  *to;
    const mesh_limits_t *limits;

    out = run->out;
    to = run->plan.to;
    limits = &run->plan.policy->limits;

    if (to->rules != NULL && to->rules->min_completed != 0) {
        mesh_rehearsal_depend(out, "requires_progress",
                              to->rules->min_completed,
                              "other agents that must have succeeded first");
    }

    if (run->verdict.edge != NULL) {
        mesh_rehearsal_depend(
            out, "max_traversals", run->verdict.edge->max_traversals,
            limits->per_turn ? "uses of the edge in a turn"
                             : "uses of the edge in a session");
    }

    if (run->plan.hop) {
        mesh_rehearsal_depend(out, "max_call_depth", limits->max_call_depth,
                              "levels of nested calls");
        mesh_rehearsal_depend(out, "max_chain_events", limits->max_chain_events,
                              limits->per_turn ? "hops in a turn"
                                               : "hops in a session");
    }

    mesh_rehearsal_depend(out, "max_agent_calls", limits->max_agent_calls,
                          "calls in a session");
    mesh_rehearsal_depend(out, "token_budget",
                          limits->token_budget ? limits->token_budget
                                               : MESH_UNLIMITED,
                          "tokens in a session");
    mesh_rehearsal_depend(out, "max_in_flight", to->max_in_flight,
                          "calls at the agent at once");
}


void
mesh_rehearsal_run(const mesh_policy_t *policy, const mesh_rehearsal_t *call,
                   mesh_buf_t *out)
{
    size_t               i;
    mesh_rehearsal_run_t run = { .call = call, .out = out };

    mesh_rehearsal_plan(&run, policy);
    mesh_rehearsal_decide(&run);

    mesh_buf_add_text(out, "{");
    mesh_rehearsal_add_verdict(&run);
    mesh_rehearsal_next(out, "edges", "[");

    for (i = 0; run.plan.route != NULL && i < run.plan.route->nways; i++) {
        mesh_rehearsal_add_way(&run, i);
    }

    mesh_buf_add_text(out, "]");
    mesh_rehearsal_add_screen(&run);
    mesh_rehearsal_next(out, "depends_on", "[");

    if (run.plan.disowned == MESH_OK && run.plan.barred == MESH_OK) {
        mesh_rehearsal_add_limits(&run);
    }

    mesh_buf_add_text(out, "]}");
}
