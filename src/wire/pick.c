#include "wire/pick.h"


/* Stands for an escaped character that no key or value of interest has. */
#define MESH_PICK_OTHER '?'


enum {
    MESH_PICK_AT_START = 0,
    MESH_PICK_BETWEEN,
    MESH_PICK_IN_WORD,
    MESH_PICK_IN_STRING,
    MESH_PICK_IN_UNWANTED, /* a string */
    MESH_PICK_WHOLE,
    MESH_PICK_NOT_JSON
};

enum {
    MESH_PICK_LETTER = 0,
    MESH_PICK_BLANK,
    MESH_PICK_COMMA,
    MESH_PICK_QUOTE,
    MESH_PICK_OPENER,
    MESH_PICK_CLOSER
};


static const uint8_t mesh_pick_classes[256] = {
    [' '] = MESH_PICK_BLANK,  ['\t'] = MESH_PICK_BLANK,
    ['\r'] = MESH_PICK_BLANK, ['\n'] = MESH_PICK_BLANK,
    [':'] = MESH_PICK_BLANK,  [','] = MESH_PICK_COMMA,
    ['"'] = MESH_PICK_QUOTE,  ['{'] = MESH_PICK_OPENER,
    ['['] = MESH_PICK_OPENER, ['}'] = MESH_PICK_CLOSER,
    [']'] = MESH_PICK_CLOSER,
};


static unsigned
mesh_pick_class(char c)
{
    return mesh_pick_classes[(uint8_t) c];
}


static const mesh_pick_path_t *
mesh_pick_find(const mesh_pick_path_t *list, mesh_str_t key)
{
    if (key.len == 0) {
        return NULL;
    }

    while (list != NULL) {
        if (list->key == NULL) {
            list = list->inside;

        } else if (list->key[0] == key.data[0] && mesh_str_is(key, list->key)) {
            return list;

        } else {
            list++;
        }
    }

    return NULL;
}


/* A container has opened, or a comma has passed. */
static void
mesh_pick_expect(mesh_pick_t *pick)
{
    pick->at_key = !pick->arrays[pick->depth - 1];
    pick->next = NULL;

    if (!pick->at_key) {
        pick->next = mesh_pick_find(pick->lists[pick->depth - 1],
                                    mesh_str(MESH_PICK_ITEM));
    }
}


static void
mesh_pick_report(mesh_pick_t *pick, mesh_pick_kind_t kind)
{
    if (pick->next != NULL && pick->next->tag != 0) {
        pick->handler(pick->data, pick->next->tag, kind,
                      (mesh_str_t){ pick->len, pick->text });
    }

    pick->next = NULL;
}


static void
mesh_pick_open(mesh_pick_t *pick, bool array)
{
    const mesh_pick_path_t *list;

    list = pick->next != NULL ? pick->next->inside : NULL;

    pick->len = 0;
    mesh_pick_report(pick, array ? MESH_PICK_ARRAY : MESH_PICK_OBJECT);

    if (list == NULL || pick->depth == MESH_PICK_DEPTH) {
        pick->at_key = false;
        pick->skipped++;
        return;
    }

    pick->lists[pick->depth] = list;
    pick->arrays[pick->depth] = array;
    pick->depth++;

    mesh_pick_expect(pick);
}


static void
mesh_pick_close(mesh_pick_t *pick)
{
    if (pick->skipped > 0) {
        pick->skipped--;

    } else {
        pick->depth--;
    }

    pick->at_key = false;
    pick->next = NULL;

    if (pick->depth == 0 && pick->skipped == 0) {
        pick->state = MESH_PICK_WHOLE;
    }
}


/* A clipped number still shows, in its last place, that it is no integer. */
static void
mesh_pick_keep(mesh_pick_t *pick, char c)
{
    if (pick->len < MESH_PICK_TEXT) {
        pick->text[pick->len++] = c;

    } else if (c < '0' || c > '9') {
        pick->text[MESH_PICK_TEXT - 1] = c;
    }
}


/* Blanks and a byte order mark may come before the first bracket. */
static const char *
mesh_pick_read_start(mesh_pick_t *pick, const char *p)
{
    if (mesh_pick_class(*p) == MESH_PICK_OPENER) {
        pick->state = MESH_PICK_BETWEEN;
        return p;
    }

    if (*p == '\0' || strchr(" \t\r\n\xef\xbb\xbf", *p) == NULL) {
        pick->state = MESH_PICK_NOT_JSON;
    }

    return p + 1;
}


static const char *
mesh_pick_read_between(mesh_pick_t *pick, const char *p, const char *end)
{
    unsigned least;

    least = pick->skipped > 0    ? MESH_PICK_QUOTE
            : pick->next == NULL ? MESH_PICK_COMMA
                                 : MESH_PICK_LETTER;

    while (mesh_pick_class(*p) < least) {
        if (++p == end) {
            return end;
        }
    }

    switch (mesh_pick_class(*p)) {

    case MESH_PICK_LETTER:
        pick->len = 0;
        pick->state = MESH_PICK_IN_WORD;
        return p;

    case MESH_PICK_COMMA:
        mesh_pick_expect(pick);
        break;

    case MESH_PICK_QUOTE:
        pick->len = 0;
        pick->state = pick->at_key || pick->next != NULL
                          ? MESH_PICK_IN_STRING
                          : MESH_PICK_IN_UNWANTED;
        break;

    case MESH_PICK_OPENER:
        mesh_pick_open(pick, *p == '[');
        break;

    case MESH_PICK_CLOSER:
        mesh_pick_close(pick);
        break;

    default:
        break;
    }

    return p + 1;
}


static const char *
mesh_pick_read_word(mesh_pick_t *pick, const char *p, const char *end)
{
    for (/* void */; p < end; p++) {
        if (mesh_pick_class(*p) != MESH_PICK_LETTER) {
            mesh_pick_report(pick, MESH_PICK_WORD);
            pick->state = MESH_PICK_BETWEEN;
            break;
        }

        mesh_pick_keep(pick, *p);
    }

    return p;
}


static void
mesh_pick_unescape(mesh_pick_t *pick, char c)
{
    unsigned digit;

    if (pick->escaped) {
        pick->escaped = false;
        pick->digits = c == 'u' ? 4 : 0;
        pick->code = 0;

        if (c != 'u') {
            mesh_pick_keep(pick, MESH_PICK_OTHER);
        }

        return;
    }

    digit = ((uint8_t) c & 0x0fU) + (c > '9' ? 9 : 0);
    pick->code = (uint16_t) (pick->code * 16U + digit);

    if (--pick->digits == 0) {
        mesh_pick_keep(
            pick, (char) (pick->code < 0x80 ? pick->code : MESH_PICK_OTHER));
    }
}


static void
mesh_pick_end_string(mesh_pick_t *pick)
{
    pick->state = MESH_PICK_BETWEEN;
    pick->digits = 0;

    if (!pick->at_key) {
        mesh_pick_report(pick, MESH_PICK_STRING);
        return;
    }

    pick->at_key = false;

    if (pick->len > 0 && pick->text[0] != MESH_PICK_ITEM[0]) {
        pick->next = mesh_pick_find(pick->lists[pick->depth - 1],
                                    (mesh_str_t){ pick->len, pick->text });
    }
}


static const char *
mesh_pick_read_string(mesh_pick_t *pick, const char *p, const char *end)
{
    for (/* void */; p < end; p++) {
        if (pick->len == MESH_PICK_TEXT) {
            mesh_pick_end_string(pick);
            pick->state = MESH_PICK_IN_UNWANTED;
            break;
        }

        if (*p == '"' && !pick->escaped) {
            mesh_pick_end_string(pick);
            return p + 1;
        }

        if (pick->escaped || pick->digits > 0) {
            mesh_pick_unescape(pick, *p);

        } else if (*p == '\\') {
            pick->escaped = true;

        } else {
            pick->text[pick->len++] = *p;
        }
    }

    return p;
}


/* A quote ends the string unless an odd run of backslashes precedes it. */
static const char *
mesh_pick_skip_string(mesh_pick_t *pick, const char *p, const char *end)
{
    bool        odd;
    const char *quote, *stop, *run;

    if (pick->escaped) {
        pick->escaped = false;
        return p + 1;
    }

    quote = memchr(p, '"', (size_t) (end - p));
    stop = quote != NULL ? quote : end;

    for (run = stop; run > p && run[-1] == '\\'; run--) {
        /* void */
    }

    odd = (stop - run) % 2 != 0;

    if (quote == NULL) {
        pick->escaped = odd;
        return end;
    }

    if (!odd) {
        pick->state = MESH_PICK_BETWEEN;
    }

    return quote + 1;
}


void
mesh_pick_init(mesh_pick_t *pick, const mesh_pick_path_t *root,
               mesh_pick_handler_t handler, void *data)
{
    *pick = (mesh_pick_t){ .handler = handler, .data = data, .next = root };
}


void
mesh_pick_feed(mesh_pick_t *pick, mesh_str_t bytes)
{
    const char *p, *end;

    if (bytes.len == 0) {
        return;
    }

    p = bytes.data;
    end = p + bytes.len;

    while (p < end) {
        switch (pick->state) {

        case MESH_PICK_AT_START:
            p = mesh_pick_read_start(pick, p);
            break;

        case MESH_PICK_BETWEEN:
            p = mesh_pick_read_between(pick, p, end);
            break;

        case MESH_PICK_IN_WORD:
            p = mesh_pick_read_word(pick, p, end);
            break;

        case MESH_PICK_IN_STRING:
            p = mesh_pick_read_string(pick, p, end);
            break;

        case MESH_PICK_IN_UNWANTED:
            p = mesh_pick_skip_string(pick, p, end);
            break;

        default:
            return;
        }
    }
}


bool
mesh_pick_is_whole(const mesh_pick_t *pick)
{
    return pick->state == MESH_PICK_WHOLE;
}
