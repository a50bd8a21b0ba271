#include "policy/free.h"
#include "policy/value.h"


struct mesh_free_s {
    mesh_str_t method; /* empty for any */
    mesh_str_t path;
    bool       prefix;
};


/* The methods that nginx knows, so that a misspelt one is caught. */

static const char *const mesh_free_methods[] = {
    "GET",   "HEAD", "POST", "PUT",  "PATCH",  "DELETE",   "OPTIONS",
    "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "PROPFIND", "PROPPATCH",
};


static bool
mesh_free_parse_method(mesh_str_t word, mesh_free_t *rule)
{
    size_t i;

    for (i = 0; i < mesh_countof(mesh_free_methods); i++) {
        if (mesh_str_caseeq(word, mesh_str(mesh_free_methods[i]))) {
            rule->method = mesh_str(mesh_free_methods[i]);
            return true;
        }
    }

    return mesh_str_is(word, "*");
}


/* Returns what the text must be and is not, or NULL. */

static const char *
mesh_free_parse(mesh_str_t text, mesh_free_t *rule)
{
    size_t  i;
    uint8_t c;

    text = mesh_str_trim(text);

    if (!mesh_str_starts(text, mesh_str("/"))
        && (!mesh_free_parse_method(mesh_str_cut(&text, ' '), rule)
            || !mesh_str_starts(mesh_str_trim(text), mesh_str("/"))))
    {
        return "an HTTP method and a path, as in \"GET /health\"";
    }

    rule->path = mesh_str_trim(text);
    rule->prefix = rule->path.data[rule->path.len - 1] == '*';
    rule->path.len -= rule->prefix;

    for (i = 0; i < rule->path.len; i++) {
        c = (uint8_t) rule->path.data[i];

        if (c <= ' ' || c == 0x7f || c == '?' || c == '*') {
            return "one path with no blank and no query, and \"*\" only at its "
                   "end";
        }
    }

    return NULL;
}


void
mesh_free_read(mesh_load_t *ld, const mesh_pair_t *pair, void *draft)
{
    size_t        i, n;
    const char   *fault;
    mesh_str_t   *written;
    mesh_free_t  *rules;
    mesh_pair_t   item;
    mesh_text_t   text;
    mesh_agent_t *agent;

    n = mesh_value_items(pair);
    written = mesh_load_alloc(ld, n, sizeof(mesh_str_t));
    rules = mesh_load_alloc(ld, n, sizeof(mesh_free_t));

    if (written == NULL || rules == NULL) {
        return;
    }

    for (i = 0; i < n; i++) {
        item = mesh_value_item(pair, i);
        text = (mesh_text_t){ 0 };

        mesh_value_text(ld, &item, &text);
        if (text.node == NULL) {
            continue;
        }

        written[i] = text.text;
        fault = mesh_free_parse(text.text, &rules[i]);

        if (fault != NULL) {
            mesh_value_refuse(ld, &item, fault);
        }
    }

    agent = ((mesh_agent_draft_t *) draft)->agent;
    agent->free = written;
    agent->free_rules = rules;
    agent->nfree = n;
}


static bool
mesh_free_covers(const mesh_free_t *rule, mesh_str_t method)
{
    return rule->method.len == 0 || mesh_str_eq(rule->method, method)
           || (mesh_str_is(method, "HEAD") && mesh_str_is(rule->method, "GET"));
}


bool
mesh_policy_is_free(const mesh_agent_t *agent, mesh_str_t method,
                    mesh_str_t path)
{
    size_t             i;
    const mesh_free_t *rule;

    for (i = 0; i < agent->nfree; i++) {
        rule = &agent->free_rules[i];

        if (mesh_free_covers(rule, method)
            && (rule->prefix ? mesh_str_starts(path, rule->path)
                             : mesh_str_eq(path, rule->path)))
        {
            return true;
        }
    }

    return false;
}
