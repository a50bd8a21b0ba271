#include "policy/keyword.h"
#include "wire/json_text.h"


#define MESH_KEYWORD_WINDOW 8192
#define MESH_KEYWORD_SLACK  8 /* for one more character, and a NUL */


/* Every "step"th of them is a capital, "shift" before its small letter. */
typedef struct {
    uint16_t first;
    uint16_t last;
    uint16_t step;
    int16_t  shift;
} mesh_keyword_range_t;

/* Strings, unescaped, with a NUL after each, which no keyword holds. */
typedef struct {
    const mesh_rules_t *rules;
    size_t              len;
    char                text[MESH_KEYWORD_WINDOW];
} mesh_keyword_window_t;


/* In order.  Both cases of each letter take two bytes. */

static const mesh_keyword_range_t mesh_keyword_capitals[] = {
    { 0x0c0, 0x0d6, 1, 32 },   { 0x0d8, 0x0de, 1, 32 }, { 0x100, 0x12e, 2, 1 },
    { 0x132, 0x136, 2, 1 },    { 0x139, 0x147, 2, 1 },  { 0x14a, 0x176, 2, 1 },
    { 0x178, 0x178, 1, -121 }, { 0x179, 0x17d, 2, 1 },  { 0x218, 0x21a, 2, 1 },
    { 0x386, 0x386, 1, 38 },   { 0x388, 0x38a, 1, 37 }, { 0x38c, 0x38c, 1, 64 },
    { 0x38e, 0x38f, 1, 63 },   { 0x391, 0x3ab, 1, 32 }, { 0x3c2, 0x3c2, 1, 1 },
    { 0x400, 0x40f, 1, 80 },   { 0x410, 0x42f, 1, 32 }, { 0x48a, 0x4be, 2, 1 },
};


static uint32_t
mesh_keyword_lower(uint32_t c)
{
    size_t                      i;
    const mesh_keyword_range_t *range;

    for (i = 0; i < mesh_countof(mesh_keyword_capitals); i++) {
        range = &mesh_keyword_capitals[i];

        if (c <= range->last) {
            return c >= range->first && (c - range->first) % range->step == 0
                       ? (uint32_t) ((int32_t) c + range->shift)
                       : c;
        }
    }

    return c;
}


void
mesh_keyword_fold(char *text, size_t len)
{
    size_t   i;
    uint8_t *p;
    uint32_t c;

    p = (uint8_t *) text;

    for (i = 0; i < len; i++) {
        if (p[i] >= 'A' && p[i] <= 'Z') {
            p[i] |= 0x20;

        } else if ((p[i] & 0xe0) == 0xc0 && i + 1 < len) {
            c = mesh_keyword_lower((p[i] & 0x1fU) << 6 | (p[i + 1] & 0x3fU));
            p[i++] = (uint8_t) (0xc0 | c >> 6);
            p[i] = (uint8_t) (0x80 | (c & 0x3f));
        }
    }
}


/* Empties the window but for its end, where a keyword may have begun. */

static bool
mesh_keyword_search(mesh_keyword_window_t *w)
{
    size_t     i, kept;
    mesh_str_t word;

    mesh_keyword_fold(w->text, w->len);

    for (i = 0; i < w->rules->nkeywords; i++) {
        word = w->rules->keywords[i];

        if (memmem(w->text, w->len, word.data, word.len) != NULL) {
            return true;
        }
    }

    kept = mesh_min(w->len, MESH_KEYWORD_MAX);
    memmove(w->text, w->text + w->len - kept, kept);
    w->len = kept;

    return false;
}


/* Takes the next string that is no key off "json"; false if there is none. */

static bool
mesh_keyword_next_string(mesh_str_t *json, mesh_str_t *text)
{
    const char *p, *end, *quote;

    p = json->data;
    end = p + json->len;

    while ((quote = memchr(p, '"', (size_t) (end - p))) != NULL) {
        for (p = quote + 1; *p != '"'; p++) {
            p += *p == '\\';
        }

        *text = (mesh_str_t){ (size_t) (p - quote - 1), quote + 1 };

        do {
            p++;
        } while (p < end && (uint8_t) *p <= ' ');

        if (p == end || *p != ':') {
            *json = (mesh_str_t){ (size_t) (end - p), p };
            return true;
        }
    }

    return false;
}


bool
mesh_keyword_find(const mesh_rules_t *rules, mesh_str_t json)
{
    mesh_str_t            text;
    mesh_keyword_window_t w;

    w.rules = rules;
    w.len = 0;

    while (mesh_keyword_next_string(&json, &text)) {
        if (text.len == 0) {
            continue;
        }

        while (text.len != 0) {
            if (sizeof(w.text) - w.len < MESH_KEYWORD_SLACK
                && mesh_keyword_search(&w)) {
                return true;
            }

            w.len += mesh_json_text_read(&text, w.text + w.len,
                                         sizeof(w.text) - w.len - 1);
        }

        w.text[w.len++] = '\0';
    }

    return mesh_keyword_search(&w);
}
