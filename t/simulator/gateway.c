/*
 * In place of nginx's processes: the zone, the workers with their writers and
 * their requests, and all the ways in which those end.
 */

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>

#include "simulator.h"


#define SIM_ZONE    (1024 * (size_t) 1024)
#define SIM_STORE   (256 * MESH_STORE_MIN_SIZE)
#define SIM_SERVING 3 /* workers of one configuration */


/* The linker's --wrap puts the second in the place of the first. */
void __real_mesh_journal_save(mesh_journal_t *journal, void *where, size_t len);
void __wrap_mesh_journal_save(mesh_journal_t *journal, void *where, size_t len);


static const char *store_folder;
static void       *zone_memory;
static int32_t     last_pid;
static unsigned    fuse; /* changes to the zone until its holder is killed */
static jmp_buf     death;


void
__wrap_mesh_journal_save(mesh_journal_t *journal, void *where, size_t len)
{
    __real_mesh_journal_save(journal, where, len);

    if (fuse != 0 && --fuse == 0) {
        longjmp(death, 1);
    }
}


static bool
sim_gateway_is_alive(int32_t pid)
{
    size_t i;

    for (i = 0; i < SIM_WORKERS && sim.workers[i].pid != pid; i++) {
        /* void */
    }

    return pid != 0 && i < SIM_WORKERS;
}


static void *
sim_gateway_alloc(size_t size)
{
    void *memory;

    memory = calloc(1, size);
    if (memory == NULL) {
        sim_fail("there is no memory");
    }

    return memory;
}


static size_t
sim_gateway_vacancies(void)
{
    size_t i, n;

    for (i = 0, n = 0; i < SIM_WORKERS; i++) {
        n += sim.workers[i].pid == 0;
    }

    return n;
}


static void
sim_gateway_spawn(size_t n)
{
    sim_worker_t  *worker;
    mesh_scribe_t *scribe;

    for (worker = sim.workers; n != 0; worker++) {
        if (worker->pid != 0) {
            continue;
        }

        n--;
        scribe = sim_gateway_alloc(sizeof(mesh_scribe_t));

        *worker = (sim_worker_t){ .pid = ++last_pid,
                                  .mesh = sim.mesh,
                                  .policy = sim_mesh_load(&sim.mesh),
                                  .scribe = scribe };

        scribe->store = &sim.store;
        scribe->ring = mesh_state_ring(sim.zone);
        scribe->policy = worker->policy;
        scribe->pid = worker->pid;
        scribe->alive = sim_gateway_is_alive;
        scribe->retention.lifetime = SIM_LIFETIME(worker);
        scribe->retention.ring = scribe->ring->id;

        sim_oracle_read(&worker->mesh);

        if (!mesh_state_enrol(sim_zone_lock(), worker->pid)) {
            sim_fail("the zone has no room for a worker");
        }
    }
}


/* Process ids start anew, as they do in a container. */

void
sim_gateway_start(const char *folder)
{
    int error;

    store_folder = folder;
    last_pid = 0;

    error = mesh_store_open(&sim.store, folder, SIM_STORE, 1);
    if (error != 0) {
        sim_fail("the store does not open: %s", mesh_store_error(error));
    }

    (void) mdb_env_set_flags(sim.store.env, MDB_NOSYNC, 1);

    mesh_mac_init(&sim.secret, mesh_str("the simulator's secret"));
    sim.keyring = (mesh_keyring_t){ &sim.secret, 1 };

    zone_memory = sim_gateway_alloc(SIM_ZONE);
    sim.zone =
        mesh_state_create(zone_memory, SIM_ZONE, sim_random(), sim.now.wall);

    mesh_state_restore(sim.zone, NULL, 0, sim.now.mono);
    mesh_state_board(sim.zone)->health = MESH_HEALTH_OK;

    sim_gateway_spawn(SIM_SERVING);
}


static void
sim_gateway_bury(sim_worker_t *worker)
{
    sim_request_t *r, *next;

    for (r = sim.requests; r != NULL; r = next) {
        next = r->next;

        if (r->worker == worker) {
            if (r->at_agent) {
                sim_saw(KILL_AT_AGENT);
            }

            sim_gateway_close(r);
        }
    }

    mesh_policy_free(worker->policy);
    free(worker->scribe);

    *worker = (sim_worker_t){ 0 };
}


void
sim_gateway_stop(void)
{
    size_t i;

    for (i = 0; i < SIM_WORKERS; i++) {
        sim_gateway_bury(&sim.workers[i]);
    }

    mesh_store_close(&sim.store);
    free(zone_memory);
}


void
sim_gateway_kill(sim_worker_t *worker)
{
    bool serving = !worker->leaving;

    sim_tell("worker %d is killed", (int) worker->pid);
    sim_saw(KILL);

    sim_gateway_bury(worker);
    sim_gateway_spawn(serving);
}


void
sim_gateway_reload(void)
{
    size_t i;

    if (sim_gateway_vacancies() < SIM_SERVING) {
        return;
    }

    sim_tell("a reload");
    sim_saw(RELOAD);

    for (i = 0; i < SIM_WORKERS; i++) {
        sim.workers[i].leaving = true;
    }

    sim_mesh_revise(&sim.mesh);
    sim_gateway_spawn(SIM_SERVING);
}


static bool
sim_gateway_is_drained(void)
{
    const mesh_ring_t *ring = mesh_state_ring(sim.zone);

    return ring->tail == ring->head;
}


void
sim_gateway_restart(bool crashes)
{
    mesh_round_t   round = { .now = sim.now, .leaving = true };
    mesh_scribe_t *scribe = sim_gateway_worker(false)->scribe;

    sim_tell(crashes ? "all of nginx is killed" : "nginx stops and starts");

    (void) sim_zone_lock();

    if (crashes && !sim_gateway_is_drained()) {
        sim_saw(CRASH);
        sim_oracle_crash();
    }

    while (!crashes && !sim_gateway_is_drained()) {
        sim_saw(RESTART);

        if (mesh_scribe_round(scribe, &round) != 0 || round.effects != NULL) {
            sim_fail("a worker's last round has failed, or has taken work");
        }
    }

    sim.durable = sim.moment;

    sim_gateway_stop();
    sim_gateway_start(store_folder);
}


sim_worker_t *
sim_gateway_worker(bool leaving_too)
{
    sim_worker_t *worker;

    do {
        worker = &sim.workers[sim_below(SIM_WORKERS)];
    } while (worker->pid == 0 || (worker->leaving && !leaving_too));

    return worker;
}


static void
sim_gateway_run_job(mesh_task_t *task, mesh_flow_t *flow)
{
    sim_request_t *r = (sim_request_t *) task;

    r->job(r, flow);
}


static void
sim_gateway_abort(mesh_task_t *task, mesh_flow_t *flow)
{
    mesh_store_fail(&flow->txn, EIO);
}


/* Starts what a round has handed out; a worker that is NULL has died first. */

static void
sim_gateway_hand_over(sim_worker_t *worker, mesh_round_t *round)
{
    mesh_effect_t *effect;
    mesh_replay_t *replay;

    while ((effect = round->effects) != NULL) {
        round->effects = effect->next;
        worker ? sim_effect_start(worker, effect) : free(effect);
    }

    while ((replay = round->replays) != NULL) {
        round->replays = replay->next;
        worker ? sim_effect_replay(worker, replay) : free(replay);
    }
}


/* Returns whether the worker has any requests. */

static bool
sim_gateway_gather(sim_worker_t *worker, mesh_task_t **tasks)
{
    bool           busy = false;
    sim_request_t *r;

    for (r = sim.requests; r != NULL; r = r->next) {
        busy |= r->worker == worker;

        if (r->worker == worker && r->job != NULL) {
            r->task = (mesh_task_t){ *tasks, sim_gateway_run_job };
            *tasks = &r->task;
        }
    }

    return busy;
}


/* One round of the worker's writer, with a fault at any point of it. */

void
sim_gateway_write(sim_worker_t *worker)
{
    int          error;
    bool         busy, aborts;
    uint64_t     tail;
    mesh_task_t *task, abort_task = { NULL, sim_gateway_abort };
    mesh_round_t round = { .now = sim.now,
                           .leaving = worker->leaving,
                           .superseded = worker->leaving,
                           .defers = worker->leaving,
                           .lost_pid = worker->mourns };

    aborts = sim_fault(100);
    round.tasks = aborts ? &abort_task : NULL;
    busy = sim_gateway_gather(worker, &round.tasks);
    tail = worker->scribe->ring->tail;

    error = mesh_scribe_round(worker->scribe, &round);

    if (error != (aborts ? EIO : 0)) {
        sim_fail("a round has ended with: %s", mesh_store_error(error));
    }

    if (aborts && sim_chance(3)) {
        sim_saw(KILL_IN_TXN);
        sim_gateway_kill(worker);
        return;
    }

    if (aborts) {
        sim_saw(ABORT);
        return;
    }

    sim.durable = sim_gateway_is_drained() ? sim.moment : sim.durable;

    if ((round.effects || round.replays) && sim_fault(25)) {
        sim_saw(KILL_AT_EFFECT);

    } else if (tail != worker->scribe->ring->tail && sim_fault(100)) {
        sim_saw(KILL_AT_TAIL);
        worker->scribe->ring->tail = tail;

    } else {
        for (task = round.tasks; task != NULL; task = task->next) {
            ((sim_request_t *) task)->job = NULL;
        }

        worker->mourns = 0;
        busy |= round.effects != NULL || round.replays != NULL;

        sim_gateway_hand_over(worker, &round);

        if (worker->leaving && !busy) {
            sim_gateway_bury(worker);
        }

        return;
    }

    sim_gateway_hand_over(NULL, &round);
    sim_gateway_kill(worker);
}


/* Time passes, and one worker's timer looks for those that have died. */

void
sim_gateway_tick(mesh_msec_t time)
{
    size_t         n;
    int32_t        pid;
    sim_worker_t  *worker = sim_gateway_worker(false);
    const int32_t *pids;

    sim.now.wall += time;
    sim.now.mono += time;

    for (n = mesh_state_workers(sim_zone_lock(), &pids); n != 0; n--) {
        pid = pids[n - 1];

        if (!sim_gateway_is_alive(pid)) {
            mesh_step_reap(sim.zone, sim.now, pid, MESH_WORKER_LOST);
            worker->mourns = pid;
        }
    }

    mesh_step_tick(sim.zone, sim.now, false);
}


sim_request_t *
sim_gateway_accept(sim_worker_t *worker, sim_purpose_t purpose)
{
    sim_request_t *r;

    r = sim_gateway_alloc(sizeof(sim_request_t));

    r->worker = worker;
    r->purpose = purpose;
    r->call = r->calls;
    r->next = sim.requests;
    sim.requests = r;

    return r;
}


void
sim_gateway_close(sim_request_t *r)
{
    sim_request_t **link;

    for (link = &sim.requests; *link != r; link = &(*link)->next) {
        /* void */
    }

    *link = r->next;

    mesh_buf_free(&r->body);
    mesh_buf_free(&r->output);
    mesh_buf_free(&r->memory);
    free(r->effect);
    free(r);
}


void
sim_gateway_post(sim_request_t *r, sim_job_pt job, sim_state_pt then)
{
    r->job = job;
    r->state = then;
}


static void
sim_gateway_run(sim_request_t *r)
{
    fuse = sim_fault(150) ? 1 + sim_below(8) : 0;

    if (setjmp(death) == 0) {
        r->state(r);
        fuse = 0;
        return;
    }

    sim_saw(KILL_IN_STEP);
    sim_gateway_kill(r->worker);
}


bool
sim_gateway_serve(void)
{
    unsigned       n = 0;
    sim_request_t *r, *chosen = NULL;

    for (r = sim.requests; r != NULL; r = r->next) {
        if (r->job == NULL && r->wake <= sim.now.mono
            && r->position <= mesh_state_ring(sim.zone)->tail
            && sim_chance(++n))
        {
            chosen = r;
        }
    }

    if (chosen != NULL) {
        sim_gateway_run(chosen);
    }

    return chosen != NULL;
}
