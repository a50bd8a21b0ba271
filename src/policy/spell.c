#include "policy/spell.h"


static void
mesh_spell_fold(mesh_str_t s, mesh_spell_word_t *word)
{
    char   c;
    size_t i;

    word->len = 0;

    for (i = 0; i < s.len && word->len < MESH_SPELL_MAX; i++) {
        c = s.data[i];

        if (c != '_' && c != '-' && c != ' ') {
            word->letters[word->len++] =
                (char) (c >= 'A' && c <= 'Z' ? c | 0x20 : c);
        }
    }
}


/*
 * An edit adds, drops or changes a letter, or swaps two neighbours.  Gives up,
 * returning "bound", once it cannot take fewer edits than that.
 */

static size_t
mesh_spell_distance(mesh_str_t a, mesh_str_t b, size_t bound)
{
    size_t  i, j, d, least;
    uint8_t cost[MESH_SPELL_MAX + 1][MESH_SPELL_MAX + 1];

    /* the names in one mesh often start alike */

    while (a.len && b.len && a.data[0] == b.data[0]) {
        a = (mesh_str_t){ a.len - 1, a.data + 1 };
        b = (mesh_str_t){ b.len - 1, b.data + 1 };
    }

    for (j = 0; j <= b.len; j++) {
        cost[0][j] = (uint8_t) j;
    }

    for (i = 1; i <= a.len; i++) {
        cost[i][0] = (uint8_t) i;
        least = i;

        for (j = 1; j <= b.len; j++) {
            d = cost[i - 1][j - 1] + (a.data[i - 1] != b.data[j - 1]);
            d = mesh_min(d, cost[i - 1][j] + 1U);
            d = mesh_min(d, cost[i][j - 1] + 1U);

            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2]
                && a.data[i - 2] == b.data[j - 1])
            {
                d = mesh_min(d, cost[i - 2][j - 2] + 1U);
            }

            cost[i][j] = (uint8_t) d;
            least = mesh_min(least, d);
        }

        if (least >= bound) {
            return bound;
        }
    }

    return cost[a.len][b.len];
}


void
mesh_spell_init(mesh_spell_t *spell, mesh_str_t word, size_t bound)
{
    mesh_spell_fold(word, &spell->word);

    spell->distance = bound;
    spell->near = false;
}


bool
mesh_spell_try(mesh_spell_t *spell, mesh_str_t name)
{
    size_t            distance, gap, slips;
    mesh_spell_word_t known;

    mesh_spell_fold(name, &known);

    gap = mesh_max(known.len, spell->word.len)
          - mesh_min(known.len, spell->word.len);

    if (gap >= spell->distance) {
        return false;
    }

    distance = mesh_spell_distance(
        (mesh_str_t){ spell->word.len, spell->word.letters },
        (mesh_str_t){ known.len, known.letters }, spell->distance);
    if (distance >= spell->distance) {
        return false;
    }

    /* a longer name has room for more slips */
    slips = (known.len >= 3) + (known.len >= 7) + (known.len >= 14);

    spell->distance = distance;
    spell->near = distance <= slips;

    return true;
}
