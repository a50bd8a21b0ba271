/*
 * simulator FIRST COUNT [story]
 *
 * Plays COUNT seeds, from FIRST on.  Each is one mesh and one store: a storm of
 * calls and faults, and then a calm in which all work must end.
 */

#include <inttypes.h>
#include <limits.h>
#include <sanitizer/common_interface_defs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "simulator.h"


#define SIM_STORM  3000 /* steps */
#define SIM_CALM   400  /* rounds of tidying, at most */
#define SIM_SERIES 50   /* seeds that must show every situation */
#define SIM_TWICE  25   /* one seed in so many is played again */

#define SIM_WORDS(name, words) words,


/* With these, every way of crashing names its seed. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__ubsan_default_options(
    void);


sim_world_t sim;

static uint64_t seed, dice, digest, steps, counts[SIM_SAW_KINDS];
static bool     aloud;
static char     folder[PATH_MAX / 2];


const char *
__asan_default_options(void)
{
    return "handle_abort=1:handle_sigill=1";
}


const char *
__ubsan_default_options(void)
{
    return "abort_on_error=1";
}


/* SplitMix64. */

uint64_t
sim_random(void)
{
    uint64_t n;

    n = dice += UINT64_C(0x9e3779b97f4a7c15);
    n = (n ^ n >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    n = (n ^ n >> 27) * UINT64_C(0x94d049bb133111eb);

    return n ^ n >> 31;
}


unsigned
sim_below(unsigned n)
{
    return (unsigned) (sim_random() % n);
}


bool
sim_chance(unsigned one_in)
{
    return sim_below(one_in) == 0;
}


bool
sim_fault(unsigned one_in)
{
    return !sim.calm && sim_chance(one_in * sim.peace);
}


void
sim_count(sim_situation_t situation)
{
    counts[situation]++;
}


unsigned
sim_session_number(mesh_str_t session)
{
    uint64_t n;

    (void) mesh_str_cut(&session, 's');

    if (!mesh_str_to_uint(session, &n) || n >= SIM_SESSIONS) {
        sim_fail("nobody has named the session \"%.*s\"", MESH_FMT(session));
    }

    return (unsigned) n;
}


void
sim_tell(const char *fmt, ...)
{
    char    line[4096];
    va_list args;

    va_start(args, fmt);
    (void) vsnprintf(line, sizeof(line), fmt, args);
    va_end(args);

    digest = mesh_str_hash(mesh_str(line), digest);

    if (aloud) {
        printf("%9.3f  %s\n", (double) sim.now.mono / MESH_SECOND, line);
    }
}


static void
sim_empty_folder(void)
{
    char path[PATH_MAX];

    (void) snprintf(path, sizeof(path), "%s/data.mdb", folder);
    (void) unlink(path);
    (void) snprintf(path, sizeof(path), "%s/lock.mdb", folder);
    (void) unlink(path);
}


static void
sim_name_seed(void)
{
    (void) fflush(stdout);
    (void) fprintf(stderr,
                   "Seed %" PRIu64 " has failed. For its story:\n"
                   "    build/simulator %" PRIu64 " 1 story\n",
                   seed, seed);

    sim_empty_folder();
    (void) rmdir(folder);
}


void
sim_fail(const char *fmt, ...)
{
    va_list args;

    (void) fflush(stdout);

    va_start(args, fmt);
    (void) vfprintf(stderr, fmt, args);
    (void) fputc('\n', stderr);
    va_end(args);

    sim_name_seed();
    _exit(1);
}


static void
sim_strike(void)
{
    switch (sim_below(8)) {

    case 0:
    case 1:
        sim_gateway_restart(!sim_chance(3));
        sim_audit_check();
        break;

    case 2:
    case 3:
        sim_gateway_reload();
        break;

    default:
        sim_gateway_kill(sim_gateway_worker(true));
    }
}


static void
sim_storm(void)
{
    unsigned i, roll;

    for (i = 0; i < SIM_STORM; i++, steps++) {
        roll = sim_below(1000);

        if (sim_fault(100)) {
            sim_strike();

        } else if (roll < 2) {
            sim.ailing = (int) sim_below(SIM_AGENTS);

        } else if (roll < 60) {
            sim_caller_act();

        } else if (roll < 105) {
            sim_operator_act();

        } else if (roll < 130) {
            sim_gateway_tick(sim_below(sim_chance(40) ? 90000 : 700));

        } else if (roll < 230 || !sim_gateway_serve()) {
            sim_gateway_write(sim_gateway_worker(true));
        }
    }
}


/* Every writer has a round, and every request goes as far as it can. */

static bool
sim_work(void)
{
    size_t i;

    for (i = 0; i < SIM_WORKERS; i++) {
        if (sim.workers[i].pid != 0) {
            sim_gateway_write(&sim.workers[i]);
        }
    }

    for (i = 0; i < SIM_STORM && sim_gateway_serve(); i++) {
        steps++;
    }

    return i != 0;
}


static void
sim_calm(void)
{
    size_t      i, round;
    const char *left = NULL;

    sim.calm = true;
    sim_tell("the faults stop");

    for (round = 0; round < SIM_CALM; round++) {
        sim_gateway_tick((mesh_msec_t) mesh_min(round + 1, 60) * MESH_SECOND);

        for (i = 0; i < SIM_CALM && sim_work(); i++) {
            /* void */
        }

        left = sim_audit_leftover();

        if (!sim_operator_tidy() && left == NULL) {
            return;
        }
    }

    sim_audit_tell_runs();
    sim_fail("work does not end: %s", left ? left : "an operator's");
}


static uint64_t
sim_play(void)
{
    dice = seed;
    digest = 0;

    sim = (sim_world_t){ .now = { INT64_C(1800000000000), MESH_SECOND } };
    sim.sync_each = sim_chance(2);
    sim.peace = 1U << sim_below(4);

    sim_oracle_reset();
    sim_audit_reset();
    sim_caller_reset();
    sim_mesh_invent(&sim.mesh);
    sim_gateway_start(folder);

    sim_storm();
    sim_audit_check();
    sim_oracle_check_caps();

    sim_calm();
    sim_audit_check();
    sim_oracle_check_caps();

    sim_gateway_stop();
    sim_empty_folder();

    return digest;
}


static void
sim_play_again(uint64_t story)
{
    uint64_t kept[SIM_SAW_KINDS], before = steps;

    memcpy(kept, counts, sizeof(kept));

    if (sim_play() != story) {
        sim_fail("the same seed has told another story");
    }

    memcpy(counts, kept, sizeof(kept));
    steps = before;
}


static int
sim_report(uint64_t first, uint64_t count)
{
    static const char *const words[] = { SIM_SITUATIONS(SIM_WORDS) };

    int i, status = 0;

    for (i = 0; i < SIM_SAW_KINDS; i++) {
        printf("%10" PRIu64 "  %s\n", counts[i], words[i]);

        if (counts[i] == 0 && count >= SIM_SERIES) {
            (void) fprintf(stderr, "There were no %s.\n", words[i]);
            status = 1;
        }
    }

    printf("Seeds %" PRIu64 " to %" PRIu64 ", %" PRIu64 " steps: %s.\n", first,
           first + count - 1, steps,
           status ? "too little has happened" : "every check holds");

    return status;
}


int
main(int argc, char **argv)
{
    uint64_t    first, count, story;
    const char *parent;

    aloud = argc == 4 && strcmp(argv[3], "story") == 0;

    if (argc != 3 + aloud || !mesh_str_to_uint(mesh_str(argv[1]), &first)
        || !mesh_str_to_uint(mesh_str(argv[2]), &count) || count == 0)
    {
        (void) fprintf(stderr, "Usage: simulator FIRST COUNT [story]\n");
        return 2;
    }

    parent = getenv("TMPDIR");

    (void) snprintf(folder, sizeof(folder), "%s/mesh-simulator-XXXXXX",
                    parent ? parent : P_tmpdir);

    if (mkdtemp(folder) == NULL) {
        perror(folder);
        return 2;
    }

    __sanitizer_set_death_callback(sim_name_seed);

    for (seed = first; seed - first < count; seed++) {
        story = sim_play();

        if (seed % SIM_TWICE == 0 && !aloud) {
            sim_play_again(story);
        }
    }

    __sanitizer_set_death_callback(NULL);
    (void) rmdir(folder);

    return sim_report(first, count);
}
