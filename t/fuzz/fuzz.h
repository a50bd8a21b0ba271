/*
 * What the fuzzers share.  An input with several parts has a NUL between them.
 * Each part is copied to memory of its own size, so that ASan sees a read
 * outside it.
 */

#ifndef MESH_FUZZ_H
#define MESH_FUZZ_H


#include <stdio.h>
#include <stdlib.h>

#include "policy/policy.h"
#include "wire/context.h"
#include "wire/json_pick.h"


#define check(test) ((test) ? (void) 0 : fuzz_fail(__FILE__, __LINE__, #test))


int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each fuzzer's own. */
static void fuzz(mesh_str_t input);


static struct {
    void  *blocks[1024];
    size_t n;
} fuzz_memory;


static inline _Noreturn void
fuzz_fail(const char *file, int line, const char *test)
{
    (void) fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, test);
    abort();
}


/* It lasts as long as the input. */

static inline void *
fuzz_alloc(size_t size)
{
    void *p;

    p = calloc(1, size ? size : 1);
    check(p != NULL && fuzz_memory.n < mesh_countof(fuzz_memory.blocks));
    fuzz_memory.blocks[fuzz_memory.n++] = p;

    return p;
}


static inline mesh_str_t
fuzz_copy(mesh_str_t s)
{
    return (mesh_str_t){ s.len, s.len ? memcpy(fuzz_alloc(s.len), s.data, s.len)
                                      : NULL };
}


/* Empties a buffer, and returns what it held. */

static inline mesh_str_t
fuzz_take(mesh_buf_t *buf)
{
    mesh_str_t s;

    check(!buf->failed);
    s = fuzz_copy(mesh_buf_str(buf));

    mesh_buf_free(buf);
    *buf = (mesh_buf_t){ 0 };

    return s;
}


static inline mesh_str_t
fuzz_part(mesh_str_t *rest)
{
    return fuzz_copy(mesh_str_cut(rest, '\0'));
}


/* A choice that follows from the input, so that seeds need not spell it. */

static inline size_t
fuzz_choose(mesh_str_t input, size_t n)
{
    return (mesh_str_hash(input, n) >> 16) % n;
}


static inline bool
fuzz_is_json(mesh_str_t s)
{
    return mesh_json_pick_root(s).type != MESH_JSON_ABSENT;
}


/* Whether it can be put in an envelope, and not be too deep for the scanner. */

static inline bool
fuzz_is_shallow(mesh_str_t text)
{
    size_t i, n;

    for (n = 0, i = 0; i < text.len; i++) {
        n += text.data[i] == '[' || text.data[i] == '{';
    }

    return n < MESH_JSON_MAX_DEPTH - 16;
}


static inline bool
fuzz_is_utf8(mesh_str_t s)
{
    size_t n;

    for (/* void */; s.len; s.data += n, s.len -= n) {
        n = mesh_str_utf8_len(s);
        if (n == 0) {
            return false;
        }
    }

    return true;
}


static inline bool
fuzz_has(mesh_str_t s, const char *text)
{
    return s.len && memmem(s.data, s.len, text, strlen(text)) != NULL;
}


static inline bool
fuzz_is_within(mesh_str_t part, mesh_str_t whole)
{
    uintptr_t offset = (uintptr_t) part.data - (uintptr_t) whole.data;

    return part.len == 0
           || (offset <= whole.len && part.len <= whole.len - offset);
}


static inline const mesh_keyring_t *
fuzz_keyring(void)
{
    static mesh_mac_key_t key;
    static mesh_keyring_t keyring = { &key, 0 };

    if (keyring.nkeys == 0) {
        mesh_mac_init(&key, mesh_str("secret"));
        keyring.nkeys = 1;
    }

    return &keyring;
}


static inline void
fuzz_report(void *data, bool error, mesh_mark_t mark, const char *message)
{
    check(!error);
}


/* A mesh for the parsers that need one. */

static inline const mesh_policy_t *
fuzz_policy(void)
{
    static const mesh_policy_t *policy;

    if (policy == NULL) {
        policy = mesh_policy_parse(
            mesh_str("entry_points: [{name: in, target: a}]\n"
                     "manager: {model: m, routing: {mode: learning}}\n"
                     "agents:\n"
                     "  a: {can_call: [{agent: b, condition: n > 1}, c]}\n"
                     "  b: {review: [{when: n > 9}], compensate: a}\n"
                     "  c: {agent_type: human}\n"),
            fuzz_report, NULL);
    }

    return policy;
}


int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz((mesh_str_t){ size, size ? (const char *) data : NULL });

    while (fuzz_memory.n) {
        free(fuzz_memory.blocks[--fuzz_memory.n]);
    }

    return 0;
}


#endif /* MESH_FUZZ_H */
