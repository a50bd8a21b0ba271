#include "policy/syntax.h"


/*
 * The first row that fits applies.  "fault" is a part of libyaml's problem or
 * of its context, and "line" is a part of the lines that it points to.
 */

static const struct {
    const char *fault;
    const char *line;
    const char *fix;
} mesh_syntax_fixes[] = {
    { "cannot start any token", "```", "remove the Markdown fence" },
    { "tab character", "", "indent with spaces, not tabs" },
    { "cannot start any token", "\t", "indent with spaces, not tabs" },
    { "cannot start any token", "",
      "indent with spaces, not tabs, and put quotes around a value that starts "
      "with @, % or `" },
    { "an alias", "", "put quotes around a value that starts with *" },
    { "an anchor", "", "put quotes around a value that starts with &" },
    { "a tag", "", "put quotes around a value that starts with !" },
    { "Unicode character escape", "",
      "write the character itself, or as one \\U with eight digits" },
    { "escape", "", "double the backslash, or use single quotes" },
    { "hexdecimal", "", "double the backslash, or use single quotes" },
    { "quoted scalar", "", "add the closing quote" },
    { "a flow", "${", "inside [...] or {...}, put quotes around ${...}" },
    { "a flow", "",
      "check the commas and the closing bracket, and put quotes around a value "
      "that holds a comma or a bracket" },
    { "", "\xc2\xa0",
      "replace the no-break space (U+00A0) on this line or the one before with "
      "a plain space" },
    { "mapping values", "",
      "check the indentation, and put quotes around a value that holds \": "
      "\"" },
    { "simple key", "", "write a colon and a space after the key" },
    { "", "{{", "put quotes around a value that holds {{...}}" },
    { "", "",
      "line it up with its neighbours, and let a value's quotes enclose all of "
      "it" },
};


/* The place of a byte, which libyaml knows only as an offset. */

static mesh_mark_t
mesh_syntax_locate(mesh_str_t source, size_t offset, yaml_encoding_t encoding)
{
    size_t         i, width;
    unsigned       c, last;
    mesh_mark_t    mark = { 1, 1 };
    const uint8_t *p;

    p = (const uint8_t *) source.data;
    width = encoding == YAML_UTF8_ENCODING ? 1 : 2;
    i = width == 2 ? 2 : source.len - mesh_str_skip_bom(source).len;

    for (last = 0; i + width <= mesh_min(offset, source.len); i += width) {
        c = p[i];

        if (width == 2) {
            c = encoding == YAML_UTF16LE_ENCODING ? c | (unsigned) p[i + 1] << 8
                                                  : c << 8 | p[i + 1];

        } else if ((c & 0xc0) == 0x80) {
            continue;

        } else if (!mesh_str_utf8_len(
                       (mesh_str_t){ source.len - i, source.data + i })) {
            break;
        }

        if (c == '\r' || c == '\n') {
            mark.line += c == '\r' || last != '\r';
            mark.column = 1;

        } else {
            mark.column++;
        }

        last = c;
    }

    return mark;
}


/* A fault often shows only on the next line, so the one before comes too. */

static mesh_str_t
mesh_syntax_lines(mesh_str_t source, size_t number)
{
    mesh_str_t rest;

    for (/* void */; number > 1; number--) {
        (void) mesh_str_cut(&source, '\n');
    }

    rest = source;

    for (number++; number > 0; number--) {
        (void) mesh_str_cut(&rest, '\n');
    }

    return (mesh_str_t){ source.len - rest.len, source.data };
}


static const char *
mesh_syntax_fix(const yaml_parser_t *parser, mesh_str_t source)
{
    size_t      i;
    mesh_str_t  line;
    const char *fault, *part;

    line = mesh_syntax_lines(source, parser->problem_mark.line);

    for (i = 0; i < mesh_countof(mesh_syntax_fixes) - 1; i++) {
        fault = mesh_syntax_fixes[i].fault;
        part = mesh_syntax_fixes[i].line;

        if ((strstr(parser->problem, fault) != NULL
             || (parser->context && strstr(parser->context, fault) != NULL))
            && memmem(line.data, line.len, part, strlen(part)) != NULL)
        {
            break;
        }
    }

    return mesh_syntax_fixes[i].fix;
}


static void
mesh_syntax_explain_bytes(const yaml_parser_t *parser, mesh_str_t source,
                          mesh_notes_t *notes)
{
    mesh_mark_t mark;

    mark = mesh_syntax_locate(source, parser->problem_offset, parser->encoding);

    if (strstr(parser->problem, "control") != NULL) {
        mesh_notes_error(notes, mark,
                         "YAML allows no control character (here U+%04X); "
                         "remove it, and save the file as UTF-8",
                         (unsigned) parser->problem_value);
        return;
    }

    mesh_notes_error(notes, mark, "this is not %s text; save the file as UTF-8",
                     parser->encoding == YAML_UTF8_ENCODING ? "UTF-8"
                                                            : "UTF-16");
}


void
mesh_syntax_explain(const yaml_parser_t *parser, mesh_str_t source,
                    mesh_notes_t *notes)
{
    mesh_mark_t mark, start;
    const char *fix;

    if (parser->error == YAML_MEMORY_ERROR || parser->problem == NULL) {
        notes->no_memory = true;
        return;
    }

    if (parser->error == YAML_READER_ERROR) {
        mesh_syntax_explain_bytes(parser, source, notes);
        return;
    }

    mark = mesh_syntax_mark(parser->problem_mark);
    start = mesh_syntax_mark(parser->context_mark);
    fix = mesh_syntax_fix(parser, source);

    if (parser->context != NULL && start.line != mark.line) {
        mesh_notes_error(notes, mark, "bad YAML: %s %s from line %u; %s",
                         parser->problem, parser->context, start.line, fix);
        return;
    }

    mesh_notes_error(notes, mark, "bad YAML: %s; %s", parser->problem, fix);
}
