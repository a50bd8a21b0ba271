#include <stdio.h>

#include "policy/cond_lex.h"
#include "wire/json_text.h"


/* How much of a token an error quotes. */
#define MESH_COND_QUOTE_MAX 40


typedef struct {
    const char       *text;
    mesh_cond_token_t token;
} mesh_cond_spelling_t;


/* The first that matches wins, so longer signs come before their prefixes. */
static const mesh_cond_spelling_t mesh_cond_signs[] = {
    { "===", MESH_COND_STRAY },    { "!==", MESH_COND_STRAY },
    { "=>", MESH_COND_STRAY },     { "=<", MESH_COND_STRAY },
    { "<>", MESH_COND_STRAY },     { "**", MESH_COND_STRAY },
    { "//", MESH_COND_STRAY },     { "==", MESH_COND_EQ },
    { "!=", MESH_COND_NE },        { "<=", MESH_COND_LE },
    { ">=", MESH_COND_GE },        { "&&", MESH_COND_AND },
    { "||", MESH_COND_OR },        { "<", MESH_COND_LT },
    { ">", MESH_COND_GT },         { "!", MESH_COND_NOT },
    { "+", MESH_COND_PLUS },       { "-", MESH_COND_MINUS },
    { "*", MESH_COND_TIMES },      { "/", MESH_COND_DIVIDE },
    { "%", MESH_COND_MODULO },     { "(", MESH_COND_OPEN },
    { ")", MESH_COND_CLOSE },      { "[", MESH_COND_OPEN_LIST },
    { "]", MESH_COND_CLOSE_LIST }, { ",", MESH_COND_COMMA },
};

/* The stray ones would otherwise pass for fields, and never be there. */
static const mesh_cond_spelling_t mesh_cond_keywords[] = {
    { "and", MESH_COND_AND },     { "or", MESH_COND_OR },
    { "not", MESH_COND_NOT },     { "in", MESH_COND_IN },
    { "NOT", MESH_COND_STRAY },   { "TRUE", MESH_COND_STRAY },
    { "FALSE", MESH_COND_STRAY }, { "NULL", MESH_COND_STRAY },
};

/* What people write by habit, and the fix.  Spaces part the spellings. */
static const struct {
    const char *words;
    const char *fix;
} mesh_cond_habits[] = {
    { "= ===", "write == to compare" },
    { "!== <> ≠", "write !=" },
    { "=> ≥", "write >=" },
    { "=< ≤", "write <=" },
    { "&", "write \"and\" or &&" },
    { "|", "write \"or\" or ||" },
    { "** ^", "there are no powers; multiply instead" },
    { "//", "there is no floor division; write /" },
    { "is", "write == for \"is\" and != for \"is not\"" },
    { "AND And OR Or NOT IN In TRUE FALSE NULL", "write it in lower case" },
    { "not !", "put it and its operand in parentheses, or write \"not in\"" },
    { "if else ?", "there is no conditional; combine \"and\" and \"or\"" },
    { "for lambda", "there are no loops or functions; test a list with "
                    "\"in\" or len(x)" },
    { "contains", "write 'part' in field" },
    { "{", "there are no sets or objects; write a list, as in ['a', 'b'], "
           "or test len(x) == 0" },
    { "[", "there are no subscripts; write a.b for a field of an object, or "
           "test a list with \"in\"" },
    { ".", "a dot joins the names of fields, as in a.b, with no spaces" },
    { "$", "name a field bare, as in amount or order.total" },
    { "#", "a condition cannot hold a comment" },
    { "‘ ’ “ ” „ « » `", "write straight quotes, ' or \"" },
    { "– — −", "write a plain minus, -" },
    { "\xc2\xa0 \xe2\x80\xaf \xe3\x80\x80", "write a plain space" },
};

/* Beyond ASCII, a name may hold anything but these signs and spaces. */
static const struct {
    uint32_t first;
    uint32_t last;
} mesh_cond_non_letters[] = {
    { 0x0080, 0x00a9 }, { 0x00ab, 0x00b4 }, { 0x00b6, 0x00b9 },
    { 0x00bb, 0x00bf }, { 0x00d7, 0x00d7 }, { 0x00f7, 0x00f7 },
    { 0x2000, 0x206f }, { 0x20a0, 0x20cf }, { 0x2190, 0x2bff },
    { 0x3000, 0x3003 }, { 0x3008, 0x3011 }, { 0xfeff, 0xfeff },
    { 0xff01, 0xff0f }, { 0xff1a, 0xff20 },
};

static const uint8_t mesh_cond_escapes[256] = {
    ['\\'] = '\\', ['\''] = '\'', ['"'] = '"',  ['a'] = '\a', ['b'] = '\b',
    ['f'] = '\f',  ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t', ['v'] = '\v',
};


void
mesh_cond_lex_error(mesh_cond_lexer_t *lex, const char *at, const char *fmt,
                    ...)
{
    va_list args;

    lex->error->offset = (size_t) (at - lex->text.data);

    va_start(args, fmt);
    (void) vsnprintf(lex->error->message, sizeof(lex->error->message), fmt,
                     args);
    va_end(args);
}


static const char *
mesh_cond_lex_fix(mesh_str_t word)
{
    size_t     i;
    mesh_str_t words;

    for (i = 0; i < mesh_countof(mesh_cond_habits); i++) {
        for (words = mesh_str(mesh_cond_habits[i].words); words.len;) {
            if (mesh_str_eq(mesh_str_cut(&words, ' '), word)) {
                return mesh_cond_habits[i].fix;
            }
        }
    }

    return NULL;
}


void
mesh_cond_lex_unexpected(mesh_cond_lexer_t *lex, const char *expected)
{
    char        found[MESH_COND_QUOTE_MAX + sizeof("\"\"")];
    uint32_t    c;
    mesh_str_t  word, rest;
    const char *fix;

    if (lex->token == MESH_COND_END) {
        mesh_cond_lex_error(lex, lex->word.data,
                            "the condition ends too soon: expected %s",
                            expected);
        return;
    }

    word = mesh_str_clip(lex->word, MESH_COND_QUOTE_MAX);
    rest = word;
    c = mesh_json_text_next(&rest, false);

    /* strings and unknown characters may hold what a terminal would obey */

    if (c == '"' || c == '\'') {
        (void) snprintf(found, sizeof(found), "string");

    } else if (lex->token == MESH_COND_STRAY && (c < ' ' || c > '~')) {
        (void) snprintf(found, sizeof(found), "character U+%04X", c);

    } else if (lex->token == MESH_COND_NOT_IN) {
        (void) snprintf(found, sizeof(found), "\"not in\"");

    } else {
        (void) snprintf(found, sizeof(found), "\"%.*s\"", MESH_FMT(word));
    }

    fix = mesh_cond_lex_fix(lex->word);

    mesh_cond_lex_error(lex, word.data, "unexpected %s: %s%s", found,
                        fix != NULL ? "" : "expected ",
                        fix != NULL ? fix : expected);
}


void *
mesh_cond_lex_alloc(mesh_cond_lexer_t *lex, size_t size)
{
    void *p;

    p = mesh_arena_alloc(lex->arena, size);

    if (p == NULL) {
        mesh_cond_lex_error(lex, lex->word.data, "out of memory");
    }

    return p;
}


const char *
mesh_cond_lex_spelling(mesh_cond_token_t token)
{
    size_t i;

    for (i = 0; i < mesh_countof(mesh_cond_signs); i++) {
        if (mesh_cond_signs[i].token == token) {
            return mesh_cond_signs[i].text;
        }
    }

    return "in";
}


/* The byte at "i", or NUL past the end. */

static uint8_t
mesh_cond_lex_at(mesh_str_t s, size_t i)
{
    return i < s.len ? (uint8_t) s.data[i] : 0;
}


static bool
mesh_cond_lex_is_digit(uint32_t c)
{
    return c >= '0' && c <= '9';
}


/* The length of the letter, digit or underscore at "i"; else 0. */

static size_t
mesh_cond_lex_letter(mesh_str_t s, size_t i)
{
    size_t     k;
    uint32_t   c;
    mesh_str_t rest;

    c = mesh_cond_lex_at(s, i);

    if (c < 0x80) {
        return c == '_' || mesh_cond_lex_is_digit(c)
               || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    }

    rest = (mesh_str_t){ s.len - i, s.data + i };
    c = mesh_json_text_next(&rest, false);

    for (k = 0; k < mesh_countof(mesh_cond_non_letters); k++) {
        if (c >= mesh_cond_non_letters[k].first
            && c <= mesh_cond_non_letters[k].last) {
            return 0;
        }
    }

    return s.len - i - rest.len;
}


static bool
mesh_cond_lex_name(mesh_cond_lexer_t *lex, mesh_str_t s)
{
    size_t i, n;

    for (i = 0; /* void */; i++) {
        while ((n = mesh_cond_lex_letter(s, i)) != 0) {
            i += n;
        }

        if (mesh_cond_lex_at(s, i) != '.' || !mesh_cond_lex_letter(s, i + 1)) {
            break;
        }

        if (mesh_cond_lex_is_digit(mesh_cond_lex_at(s, i + 1))) {
            mesh_cond_lex_error(lex, s.data + i + 1,
                                "a name cannot start with a digit: items have "
                                "no index; test a list with \"in\"");
            return false;
        }
    }

    s.len = i;

    lex->word = s;
    lex->token = MESH_COND_LITERAL;

    if (mesh_str_is(s, "true") || mesh_str_is(s, "True")) {
        lex->value = mesh_cond_value_boolean(true);

    } else if (mesh_str_is(s, "false") || mesh_str_is(s, "False")) {
        lex->value = mesh_cond_value_boolean(false);

    } else if (mesh_str_is(s, "null") || mesh_str_is(s, "None")) {
        lex->value = (mesh_cond_value_t){ .type = MESH_COND_NULL };

    } else {
        lex->token = MESH_COND_NAME;
    }

    for (i = 0; i < mesh_countof(mesh_cond_keywords); i++) {
        if (mesh_str_is(s, mesh_cond_keywords[i].text)) {
            lex->token = mesh_cond_keywords[i].token;
        }
    }

    return true;
}


/* Skips digits, which single underscores may group. */

static size_t
mesh_cond_lex_digits(mesh_str_t s, size_t i)
{
    while (mesh_cond_lex_is_digit(mesh_cond_lex_at(s, i))) {
        i++;
        i += mesh_cond_lex_at(s, i) == '_'
             && mesh_cond_lex_is_digit(mesh_cond_lex_at(s, i + 1));
    }

    return i;
}


/* The length of the number that starts "s"; 0 if it is malformed. */

static size_t
mesh_cond_lex_number_len(mesh_str_t s)
{
    size_t i, k, whole;

    whole = mesh_cond_lex_digits(s, 0);
    i = whole;

    if (mesh_cond_lex_at(s, i) == '.') {
        i = mesh_cond_lex_digits(s, i + 1);
    }

    if ((mesh_cond_lex_at(s, i) | 0x20) == 'e') {
        k = i + 1;
        k += mesh_cond_lex_at(s, k) == '+' || mesh_cond_lex_at(s, k) == '-';
        i = mesh_cond_lex_digits(s, k);

        if (i == k) {
            return 0;
        }
    }

    /* 010 is eight to some and ten to others */

    for (k = 0; i == whole && s.data[0] == '0' && k < whole; k++) {
        if (s.data[k] != '0' && s.data[k] != '_') {
            return 0;
        }
    }

    return mesh_cond_lex_letter(s, i) || mesh_cond_lex_at(s, i) == '.' ? 0 : i;
}


static bool
mesh_cond_lex_number(mesh_cond_lexer_t *lex, mesh_str_t s)
{
    char  *digits;
    size_t i, n;

    s.len = mesh_cond_lex_number_len(s);

    if (s.len == 0) {
        mesh_cond_lex_error(lex, s.data,
                            "malformed number: write it in decimal with no "
                            "leading zero or unit, or put quotes around text");
        return false;
    }

    digits = mesh_cond_lex_alloc(lex, s.len);
    if (digits == NULL) {
        return false;
    }

    for (i = 0, n = 0; i < s.len; i++) {
        if (s.data[i] != '_') {
            digits[n++] = s.data[i];
        }
    }

    lex->word = s;
    lex->token = MESH_COND_LITERAL;
    lex->value.type = MESH_COND_NUMBER;

    if (!mesh_cond_number_parse((mesh_str_t){ n, digits }, &lex->value.number))
    {
        mesh_cond_lex_error(lex, s.data,
                            "the number is too large: keep it below 1.8e308");
        return false;
    }

    return true;
}


/* Takes between "least" and "most" digits off "rest". */

static bool
mesh_cond_lex_code(mesh_str_t *rest, uint32_t base, size_t least, size_t most,
                   uint32_t *c)
{
    size_t   n;
    uint32_t digit;

    for (*c = 0, n = 0; n < most; n++) {
        digit = mesh_json_text_digits[mesh_cond_lex_at(*rest, n)] - 1U;

        if (digit >= base) {
            break;
        }

        *c = *c * base + digit;
    }

    rest->data += n;
    rest->len -= n;

    return n >= least && *c <= 0x10ffff;
}


/* Takes what follows a backslash off "rest". */

static bool
mesh_cond_lex_escape(mesh_str_t *rest, uint32_t *c)
{
    size_t  n;
    uint8_t letter;

    letter = mesh_cond_lex_at(*rest, 0);
    n = letter == 'x' ? 2 : (letter == 'u' ? 4 : (letter == 'U' ? 8 : 0));

    if (letter >= '0' && letter <= '7') {
        return mesh_cond_lex_code(rest, 8, 1, 3, c);
    }

    if (n == 0 && mesh_cond_escapes[letter] == 0) {
        /* as in Python, the backslash of an unknown escape stays */
        *c = '\\';
        return letter != 'N';
    }

    rest->data++;
    rest->len--;

    *c = mesh_cond_escapes[letter];

    return n == 0 || mesh_cond_lex_code(rest, 16, n, n, c);
}


/* The length of the string that starts "s"; 0 if its line ends first. */

static size_t
mesh_cond_lex_string_len(mesh_str_t s)
{
    size_t i;

    for (i = 1; i < s.len && s.data[i] != '\n'; i++) {
        if (s.data[i] == s.data[0]) {
            return i + 1;
        }

        i += s.data[i] == '\\' && mesh_cond_lex_at(s, i + 1) != '\n';
    }

    return 0;
}


/* A literal is kept escaped as JSON, so that all strings are read alike. */

static bool
mesh_cond_lex_string(mesh_cond_lexer_t *lex, mesh_str_t s)
{
    char       *text;
    size_t      n;
    uint32_t    c;
    mesh_str_t  rest;
    const char *at;

    s.len = mesh_cond_lex_string_len(s);

    if (s.len == 0) {
        mesh_cond_lex_error(lex, s.data,
                            "the string is never closed: add the closing %c",
                            s.data[0]);
        return false;
    }

    /* at worst, a lone backslash doubles */

    text = mesh_cond_lex_alloc(lex, 2 * s.len);
    if (text == NULL) {
        return false;
    }

    for (n = 0, rest = mesh_json_text_of(s); rest.len; /* void */) {
        at = rest.data;
        c = mesh_json_text_next(&rest, false);

        if (c == '\\' && !mesh_cond_lex_escape(&rest, &c)) {
            mesh_cond_lex_error(lex, at,
                                "malformed escape: write \\xNN, \\uNNNN or "
                                "\\UNNNNNNNN, or \\\\ for a backslash");
            return false;
        }

        if (c >= 0xd800 && c < 0xe000) {
            n += (size_t) snprintf(text + n, sizeof("\\ud800"), "\\u%04x", c);
            continue;
        }

        if (c == '\\') {
            text[n++] = '\\';
        }

        n += mesh_json_text_encode(c, text + n);
    }

    lex->word = s;
    lex->token = MESH_COND_LITERAL;
    lex->value.type = MESH_COND_STRING;
    lex->value.json = (mesh_str_t){ n, text };

    return true;
}


static void
mesh_cond_lex_sign(mesh_cond_lexer_t *lex, mesh_str_t s)
{
    size_t     i;
    mesh_str_t sign;

    for (i = 0; i < mesh_countof(mesh_cond_signs); i++) {
        sign = mesh_str(mesh_cond_signs[i].text);

        if (mesh_str_starts(s, sign)) {
            lex->word.len = sign.len;
            lex->token = mesh_cond_signs[i].token;
            return;
        }
    }

    lex->word.len = mesh_str_utf8_len(s);
    lex->token = s.len ? MESH_COND_STRAY : MESH_COND_END;
}


/* What follows the current token, without the white space around it. */

static mesh_str_t
mesh_cond_lex_rest(const mesh_cond_lexer_t *lex)
{
    const char *p;

    p = lex->word.data + lex->word.len;

    return mesh_str_trim(
        (mesh_str_t){ (size_t) (lex->text.data + lex->text.len - p), p });
}


bool
mesh_cond_lex_next(mesh_cond_lexer_t *lex)
{
    uint8_t    c;
    mesh_str_t s;

    s = mesh_cond_lex_rest(lex);
    c = mesh_cond_lex_at(s, 0);

    lex->word = (mesh_str_t){ 0, s.data };

    if (c == '"' || c == '\'') {
        return mesh_cond_lex_string(lex, s);
    }

    if (mesh_cond_lex_is_digit(mesh_cond_lex_at(s, c == '.'))) {
        return mesh_cond_lex_number(lex, s);
    }

    if (!mesh_cond_lex_letter(s, 0)) {
        mesh_cond_lex_sign(lex, s);
        return true;
    }

    if (!mesh_cond_lex_name(lex, s)) {
        return false;
    }

    /* "not in" is one operator */

    if (lex->token == MESH_COND_NOT) {
        s = mesh_cond_lex_rest(lex);

        if (mesh_str_starts(s, mesh_str("in")) && !mesh_cond_lex_letter(s, 2)
            && mesh_cond_lex_at(s, 2) != '.')
        {
            lex->word.len = (size_t) (s.data + 2 - lex->word.data);
            lex->token = MESH_COND_NOT_IN;
        }
    }

    return true;
}
