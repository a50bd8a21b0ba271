#include "wire/chat.h"


#define MESH_CHAT_ELLIPSIS    "\xe2\x80\xa6"
#define MESH_CHAT_JOINER      "\xe2\x81\xa0" /* U+2060, which has no width */
#define MESH_CHAT_REPLACEMENT "\xef\xbf\xbd"


/* Adds the character of "len" bytes that starts "rest". */
typedef void (*mesh_chat_escape_pt)(mesh_chat_text_t *text, mesh_str_t rest,
                                    size_t len);


static void mesh_chat_escape_none(mesh_chat_text_t *text, mesh_str_t rest,
                                  size_t len);
static void mesh_chat_escape_slack(mesh_chat_text_t *text, mesh_str_t rest,
                                   size_t len);
static void mesh_chat_escape_discord(mesh_chat_text_t *text, mesh_str_t rest,
                                     size_t len);
static void mesh_chat_escape_teams(mesh_chat_text_t *text, mesh_str_t rest,
                                   size_t len);


/* clang-format off */

static const struct {
    const char         *name;
    size_t              units;   /* that a message may have */
    mesh_chat_escape_pt escape;
    const char         *channel; /* the member that names it, or NULL */
    const char         *before;  /* the text */
    const char         *after;
} mesh_chats[MESH_CHATS] = {

    [MESH_CHAT_NONE] = { "", 0, mesh_chat_escape_none, NULL, "", "" },

    [MESH_CHAT_SLACK] = { "slack", 4000, mesh_chat_escape_slack, "channel",
        "\"text\":",
        ",\"mrkdwn\":false,\"parse\":\"none\",\"link_names\":false,"
        "\"unfurl_links\":false,\"unfurl_media\":false" },

    /* the flag is SUPPRESS_EMBEDS */
    [MESH_CHAT_DISCORD] = { "discord", 2000, mesh_chat_escape_discord, NULL,
        "\"content\":",
        ",\"allowed_mentions\":{\"parse\":[]},\"flags\":4" },

    /* a TextRun has no Markdown; the body stays under 28 KB, even as UTF-16 */
    [MESH_CHAT_TEAMS] = { "teams", 2000, mesh_chat_escape_teams, NULL,
        "\"type\":\"message\",\"attachments\":[{\"contentType\":"
        "\"application/vnd.microsoft.card.adaptive\",\"content\":{"
        "\"type\":\"AdaptiveCard\",\"version\":\"1.2\",\"body\":[{"
        "\"type\":\"RichTextBlock\",\"inlines\":[{\"type\":\"TextRun\","
        "\"text\":",
        "}]}]}}]" },

    /* with no parse_mode, there is no markup */
    [MESH_CHAT_TELEGRAM] = { "telegram", 4096, mesh_chat_escape_none, "chat_id",
        "\"text\":",
        ",\"link_preview_options\":{\"is_disabled\":true}" },
};

/* clang-format on */


mesh_chat_t
mesh_chat_find(mesh_str_t name)
{
    unsigned chat;

    for (chat = MESH_CHAT_NONE + 1; chat < MESH_CHATS; chat++) {
        if (mesh_str_caseeq(name, mesh_str(mesh_chats[chat].name))) {
            return (mesh_chat_t) chat;
        }
    }

    return MESH_CHAT_NONE;
}


mesh_str_t
mesh_chat_name(mesh_chat_t chat)
{
    return mesh_str(mesh_chats[chat].name);
}


bool
mesh_chat_needs_channel(mesh_chat_t chat)
{
    return mesh_chats[chat].channel != NULL;
}


/* Adds both whole, or else ends the message with an ellipsis. */

static void
mesh_chat_put(mesh_chat_text_t *text, const char *escape, mesh_str_t character)
{
    size_t      units;
    const char *p;

    units = character.len == 4 ? 2 : character.len != 0;

    for (p = escape; *p != '\0'; p++) {
        units += (*p & 0xc0) != 0x80;
    }

    if (text->units + units >= mesh_chats[text->chat].units) {
        mesh_buf_add_text(&text->buf, MESH_CHAT_ELLIPSIS);
        text->cut = true;
        return;
    }

    mesh_buf_add_text(&text->buf, escape);
    mesh_buf_add_str(&text->buf, character);
    text->units += units;
}


static void
mesh_chat_escape_none(mesh_chat_text_t *text, mesh_str_t rest, size_t len)
{
    mesh_chat_put(text, "", (mesh_str_t){ len, rest.data });
}


static void
mesh_chat_escape_slack(mesh_chat_text_t *text, mesh_str_t rest, size_t len)
{
    const char *entity;

    entity = rest.data[0] == '&'   ? "&amp;"
             : rest.data[0] == '<' ? "&lt;"
             : rest.data[0] == '>' ? "&gt;"
                                   : "";

    mesh_chat_put(text, entity, (mesh_str_t){ *entity ? 0 : len, rest.data });
}


/* Whether the line so far could be the start of a list's item or a heading. */

static bool
mesh_chat_line_is_bare(const mesh_chat_text_t *text)
{
    char   c;
    size_t i;

    for (i = text->buf.len; i != 0 && text->buf.data[i - 1] != '\n'; i--) {
        c = text->buf.data[i - 1];

        if (c != ' ' && c != '\t' && c != '\r' && (c < '0' || c > '9')) {
            return false;
        }
    }

    return true;
}


static void
mesh_chat_escape_discord(mesh_chat_text_t *text, mesh_str_t rest, size_t len)
{
    char c;
    bool special;

    c = rest.data[0];

    if (c == '-' || c == '#' || mesh_str_starts(rest, mesh_str(". "))) {
        special = mesh_chat_line_is_bare(text);

    } else {
        special = (c != '\0' && strchr("\\*_~`|<>[]@", c) != NULL)
                  || mesh_str_starts(rest, mesh_str(":/"));
    }

    mesh_chat_put(text, special ? "\\" : "", (mesh_str_t){ len, rest.data });
}


/* Even a TextRun has the functions {{DATE(...)}} and {{TIME(...)}}. */

static void
mesh_chat_escape_teams(mesh_chat_text_t *text, mesh_str_t rest, size_t len)
{
    bool function;

    function = mesh_str_ends(mesh_buf_str(&text->buf), mesh_str("{{"))
               && (mesh_str_starts(rest, mesh_str("DATE("))
                   || mesh_str_starts(rest, mesh_str("TIME(")));

    mesh_chat_put(text, function ? MESH_CHAT_JOINER : "",
                  (mesh_str_t){ len, rest.data });
}


static void
mesh_chat_add(mesh_chat_text_t *text, mesh_str_t rest,
              mesh_chat_escape_pt escape)
{
    size_t len;

    while (rest.len != 0 && !text->cut) {
        len = mesh_str_utf8_len(rest);

        if (len == 0) {
            mesh_chat_put(text, MESH_CHAT_REPLACEMENT, mesh_str(""));
            len = 1;

        } else {
            escape(text, rest, len);
        }

        rest = (mesh_str_t){ rest.len - len, rest.data + len };
    }
}


void
mesh_chat_add_own(mesh_chat_text_t *text, mesh_str_t words)
{
    mesh_chat_add(text, words, mesh_chat_escape_none);
}


/* A template may open the brackets itself, to give the link a label. */

static void
mesh_chat_add_link(mesh_chat_text_t *text)
{
    bool brackets;

    brackets =
        (text->chat == MESH_CHAT_SLACK || text->chat == MESH_CHAT_DISCORD)
        && !mesh_str_ends(mesh_buf_str(&text->buf), mesh_str("<"));

    mesh_chat_add_own(text, mesh_str(brackets ? "<" : ""));
    mesh_chat_add_own(text, text->link);
    mesh_chat_add_own(text, mesh_str(brackets ? ">" : ""));

    text->linked = true;
}


void
mesh_chat_add_value(mesh_chat_text_t *text, mesh_str_t value)
{
    if (value.len != 0 && mesh_str_eq(value, text->link)) {
        mesh_chat_add_link(text);
        return;
    }

    /* or "<{{name}}>" would leave it to the value whom Slack notifies */

    if (text->chat == MESH_CHAT_SLACK
        && mesh_str_ends(mesh_buf_str(&text->buf), mesh_str("<")))
    {
        text->buf.len--;
        text->units--;

        mesh_chat_add(text, mesh_str("<"), mesh_chat_escape_slack);
    }

    mesh_chat_add(text, value, mesh_chats[text->chat].escape);
}


void
mesh_chat_write(const mesh_chat_text_t *text, mesh_str_t channel,
                mesh_buf_t *out)
{
    mesh_buf_add_text(out, "{");

    if (mesh_chat_needs_channel(text->chat)) {
        mesh_buf_printf(out, "\"%s\":", mesh_chats[text->chat].channel);
        mesh_buf_add_json(out, channel);
        mesh_buf_add_text(out, ",");
    }

    mesh_buf_add_text(out, mesh_chats[text->chat].before);
    mesh_buf_add_json(out, mesh_buf_str(&text->buf));

    /* a TextRun is a link only as a whole, so one more follows the text's */

    if (text->chat == MESH_CHAT_TEAMS && text->linked) {
        mesh_buf_add_text(
            out, "},{\"type\":\"TextRun\",\"text\":\" Open in the console\","
                 "\"selectAction\":{\"type\":\"Action.OpenUrl\",\"url\":");
        mesh_buf_add_json(out, text->link);
        mesh_buf_add_text(out, "}");
    }

    mesh_buf_add_text(out, mesh_chats[text->chat].after);
    mesh_buf_add_text(out, "}");

    out->failed |= text->buf.failed;
}
