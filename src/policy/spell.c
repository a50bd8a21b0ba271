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


/* An edit adds, drops or changes a letter, or swaps two neighbours. */

static size_t
mesh_spell_distance(const mesh_spell_word_t *a, const mesh_spell_word_t *b)
{
    size_t  i, j, d;
    uint8_t cost[MESH_SPELL_MAX + 1][MESH_SPELL_MAX + 1];

    for (i = 0; i <= a->len; i++) {
        for (j = 0; j <= b->len; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (uint8_t) (i + j);
                continue;
            }

            d = cost[i - 1][j - 1] + (a->letters[i - 1] != b->letters[j - 1]);
            d = mesh_min(d, cost[i - 1][j] + 1U);
            d = mesh_min(d, cost[i][j - 1] + 1U);

            if (i > 1 && j > 1 && a->letters[i - 1] == b->letters[j - 2]
                && a->letters[i - 2] == b->letters[j - 1])
            {
                d = mesh_min(d, cost[i - 2][j - 2] + 1U);
            }

            cost[i][j] = (uint8_t) d;
        }
    }

    return cost[a->len][b->len];
}


void
mesh_spell_init(mesh_spell_t *spell, mesh_str_t word)
{
    mesh_spell_fold(word, &spell->word);

    spell->distance = SIZE_MAX;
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

    distance = mesh_spell_distance(&spell->word, &known);
    if (distance >= spell->distance) {
        return false;
    }

    /* a longer name has room for more slips */
    slips = (known.len >= 3) + (known.len >= 7) + (known.len >= 14);

    spell->distance = distance;
    spell->near = distance <= slips;

    return true;
}
