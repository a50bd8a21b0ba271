#include <stdlib.h>

#include "base/time.h"
#include "base/version.h"
#include "cli/client.h"
#include "cli/term.h"
#include "cli/token.h"


#define MESH_CLIENT_TIMEOUT       (30 * MESH_SECOND)
#define MESH_CLIENT_MAX_WAIT      (60 * MESH_SECOND)
#define MESH_CLIENT_MAX_REPLY_MIB 64
#define MESH_CLIENT_SILENCE       30L /* seconds: three heartbeats */

#define mesh_client_set(client, option, value)                                 \
    (curl_easy_setopt((client)->curl, CURLOPT_##option, value) == CURLE_OK)


static size_t
mesh_client_receive(char *data, size_t size, size_t n, void *context)
{
    mesh_buf_t *reply = context;

    if (reply->len + n > (size_t) MESH_CLIENT_MAX_REPLY_MIB << 20) {
        return 0;
    }

    mesh_buf_add(reply, data, n);

    return reply->failed ? 0 : n;
}


static bool
mesh_client_has_part(CURLU *url, CURLUPart part, const char *wanted)
{
    bool  found;
    char *text;

    if (curl_url_get(url, part, &text, 0) != CURLUE_OK) {
        return false;
    }

    found = wanted == NULL || strcmp(text, wanted) == 0;
    curl_free(text);

    return found;
}


/* Takes a user or a password out of the URL, which messages will quote. */

static bool
mesh_client_move_part(mesh_client_t *client, CURLU *url, CURLUPart part,
                      CURLoption option)
{
    char    *text;
    CURLcode rc;

    if (!mesh_client_has_part(url, part, NULL)) {
        return true;
    }

    if (curl_url_get(url, part, &text, CURLU_URLDECODE) != CURLUE_OK) {
        return false;
    }

    rc = curl_easy_setopt(client->curl, option, text);
    curl_free(text);

    return rc == CURLE_OK && curl_url_set(url, part, NULL, 0) == CURLUE_OK;
}


static void
mesh_client_set_base(mesh_client_t *client, mesh_str_t url)
{
    while (url.len && url.data[url.len - 1] == '/') {
        url.len--;
    }

    /* in "http://v1", that is a host */

    if (url.len > 4 && memcmp(url.data + url.len - 3, "/v1", 3) == 0
        && url.data[url.len - 4] != '/')
    {
        url.len -= 3;
    }

    mesh_buf_printf(&client->base, "%.*s/v1/", MESH_FMT(url));
}


static bool
mesh_client_set_url(mesh_client_t *client, const char *text)
{
    bool   ok;
    char  *clean;
    CURLU *url;

    url = curl_url();

    ok = url != NULL && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK
         && (mesh_client_has_part(url, CURLUPART_SCHEME, "http")
             || mesh_client_has_part(url, CURLUPART_SCHEME, "https"))
         && !mesh_client_has_part(url, CURLUPART_QUERY, NULL)
         && !mesh_client_has_part(url, CURLUPART_FRAGMENT, NULL)
         && mesh_client_move_part(client, url, CURLUPART_USER, CURLOPT_USERNAME)
         && mesh_client_move_part(client, url, CURLUPART_PASSWORD,
                                  CURLOPT_PASSWORD)
         && curl_url_get(url, CURLUPART_URL, &clean, 0) == CURLUE_OK;

    curl_url_cleanup(url);

    if (!ok) {
        mesh_term_error("the URL must be the mesh_admin location, as in "
                        "http://HOST:PORT/admin, with no query");
        return false;
    }

    mesh_client_set_base(client, mesh_str(clean));
    curl_free(clean);

    return true;
}


static bool
mesh_client_add_header(mesh_client_t *client, const char *line)
{
    struct curl_slist *headers;

    headers = curl_slist_append(client->headers, line);

    if (headers != NULL) {
        client->headers = headers;
    }

    return headers != NULL;
}


static bool
mesh_client_set_headers(mesh_client_t *client, const char *token_file)
{
    bool       ok;
    size_t     prefix;
    mesh_buf_t line = { 0 };

    mesh_buf_add_text(&line, "Authorization: Bearer ");
    prefix = line.len;

    if (!mesh_token_read(&line, token_file)) {
        mesh_buf_free(&line);
        return false;
    }

    /* nginx's own auth may stand in for a token */

    client->has_token = line.len > prefix;
    mesh_buf_add(&line, "", 1);

    ok = !line.failed
         && (!client->has_token || mesh_client_add_header(client, line.data))
         && mesh_client_add_header(client, "Accept: application/json")
         && mesh_client_add_header(client, "Content-Type: application/json")
         && mesh_client_set(client, HTTPHEADER, client->headers);

    if (!ok) {
        mesh_term_error("out of memory");
    }

    mesh_buf_free(&line);

    return ok;
}


static size_t
mesh_client_read_header(char *data, size_t size, size_t n, void *context)
{
    mesh_str_t     name, value = { n, data };
    mesh_client_t *client = context;

    name = mesh_str_cut(&value, ':');
    value = mesh_str_trim(value);

    if (mesh_str_caseeq(name, mesh_str("Mesh-Next"))) {
        (void) snprintf(client->next, sizeof(client->next), "%.*s",
                        MESH_FMT(value));

    } else if (mesh_str_caseeq(name, mesh_str("Mesh-Gateway"))) {
        (void) snprintf(client->asked, sizeof(client->asked), "%.*s",
                        MESH_FMT(value));
    }

    return n;
}


static bool
mesh_client_configure(mesh_client_t *client, long timeout, const char *cacert)
{
    return mesh_client_set(client, TIMEOUT_MS, timeout)
           && mesh_client_set(client, FOLLOWLOCATION, 0L)
           && mesh_client_set(client, USERAGENT, "meshctl/" MESH_VERSION)
           && mesh_client_set(client, ERRORBUFFER, client->error)
           && mesh_client_set(client, WRITEFUNCTION, mesh_client_receive)
           && mesh_client_set(client, WRITEDATA, &client->reply)
           && mesh_client_set(client, HEADERFUNCTION, mesh_client_read_header)
           && mesh_client_set(client, HEADERDATA, client)
           && (cacert == NULL || mesh_client_set(client, CAINFO, cacert));
}


/* The time that the gateway is asked to wait does not count against it. */

static bool
mesh_client_read_timeout(const mesh_cli_t *cli, mesh_msec_t *timeout)
{
    const char *text;
    mesh_msec_t wait;

    text = cli->options[MESH_OPTION_TIMEOUT];
    *timeout = MESH_CLIENT_TIMEOUT;

    if (text != NULL
        && (!mesh_time_parse_duration(mesh_str(text), timeout) || *timeout == 0
            || *timeout > MESH_DAY))
    {
        mesh_term_error("--timeout takes a time from 1ms to 1d, not \"%s\"",
                        text);
        return false;
    }

    text = cli->options[MESH_OPTION_WAIT];
    wait = 0;

    if (text != NULL
        && (!mesh_time_parse_duration(mesh_str(text), &wait)
            || wait > MESH_CLIENT_MAX_WAIT))
    {
        mesh_term_error("--wait takes a time from 0 to 60s, not \"%s\"", text);
        return false;
    }

    *timeout += wait;

    return true;
}


mesh_exit_t
mesh_client_open(mesh_client_t *client, const mesh_cli_t *cli)
{
    const char *url;
    mesh_msec_t timeout;

    url = cli->options[MESH_OPTION_URL];
    url = url != NULL ? url : getenv("MESH_URL");

    if (url == NULL || url[0] == '\0') {
        mesh_term_error("say where the mesh_admin location is, with --url or "
                        "MESH_URL%s",
                        cli->command->options & MESH_TAKES(POLICY)
                            ? ", or name a mesh file with --policy"
                            : "");
        return MESH_EXIT_USAGE;
    }

    if (!mesh_client_read_timeout(cli, &timeout)) {
        return MESH_EXIT_USAGE;
    }

    client->timeout = (long) timeout;
    client->gateway = cli->options[MESH_OPTION_GATEWAY];
    client->curl = curl_easy_init();

    if (client->curl == NULL
        || !mesh_client_configure(client, (long) timeout,
                                  cli->options[MESH_OPTION_CACERT]))
    {
        mesh_term_error("cannot set up libcurl");
        return MESH_EXIT_FAILED;
    }

    if (!mesh_client_set_url(client, url)) {
        return MESH_EXIT_USAGE;
    }

    return mesh_client_set_headers(client, cli->options[MESH_OPTION_TOKEN_FILE])
               ? MESH_EXIT_OK
               : MESH_EXIT_FAILED;
}


static CURLcode
mesh_client_perform(mesh_client_t *client, const mesh_buf_t *route,
                    const mesh_buf_t *body)
{
    bool       ok;
    mesh_buf_t url = { 0 };

    client->reply.len = 0;
    client->error[0] = '\0';

    mesh_buf_add_str(&url, mesh_buf_str(&client->base));
    mesh_buf_add_str(&url, mesh_buf_str(route));

    if (client->gateway != NULL) {
        mesh_buf_add_text(&url,
                          route->len && memchr(route->data, '?', route->len)
                              ? "&gateway="
                              : "?gateway=");
        mesh_client_escape(client, &url, client->gateway);
    }

    mesh_buf_add(&url, "", 1);

    ok = !url.failed && !client->base.failed && !route->failed
         && mesh_client_set(client, URL, url.data)
         && mesh_client_set(client, HTTPGET, 1L);

    mesh_buf_free(&url);

    if (ok && body != NULL) {
        ok =
            !body->failed
            && mesh_client_set(client, POSTFIELDSIZE, (long) body->len)
            && mesh_client_set(client, POSTFIELDS, body->len ? body->data : "");
    }

    return ok ? curl_easy_perform(client->curl) : CURLE_OUT_OF_MEMORY;
}


static void
mesh_client_explain(const mesh_client_t *client, long status,
                    const json_t *reply)
{
    const char *code, *detail;

    code = json_string_value(json_object_get(reply, "code"));
    detail = json_string_value(json_object_get(reply, "detail"));

    if (status == 401 && !client->has_token) {
        mesh_term_error("the gateway wants to know who you are (401): give "
                        "--token-file, or set MESH_TOKEN");

    } else if (status >= 400 && code != NULL && detail != NULL) {
        mesh_term_error("%s (%ld %s)", detail, status, code);

    } else if (status == 413) {
        mesh_term_error("the request is too large for nginx (413): see "
                        "client_max_body_size in the mesh_admin location");

    } else if (status >= 300 && status < 400) {
        mesh_term_error("%.*s redirects (%ld), and meshctl follows no "
                        "redirect: give the final URL",
                        MESH_FMT(client->base), status);

    } else {
        mesh_term_error("%.*s answered %ld, but not as the admin API does: "
                        "is that the mesh_admin location?",
                        MESH_FMT(client->base), status);
    }
}


/* Returns whether there is a whole reply, of any status. */

static bool
mesh_client_fetch(mesh_client_t *client, const mesh_buf_t *route,
                  const mesh_buf_t *body)
{
    CURLcode rc;

    client->status = 0;
    rc = mesh_client_perform(client, route, body);

    if (rc == CURLE_OK) {
        rc = curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE,
                               &client->status);
    }

    if (rc == CURLE_WRITE_ERROR && !client->reply.failed) {
        mesh_term_error("the reply from %.*s is over %d MiB",
                        MESH_FMT(client->base), MESH_CLIENT_MAX_REPLY_MIB);

    } else if (rc != CURLE_OK) {
        mesh_term_error("no answer from %.*s: %s", MESH_FMT(client->base),
                        client->error[0] ? client->error
                                         : curl_easy_strerror(rc));
    }

    return rc == CURLE_OK;
}


json_t *
mesh_client_call(mesh_client_t *client, const mesh_buf_t *route,
                 const mesh_buf_t *body)
{
    json_t *reply;

    if (!mesh_client_fetch(client, route, body)) {
        return NULL;
    }

    reply =
        json_loadb(client->reply.data, client->reply.len, JSON_ALLOW_NUL, NULL);

    if (client->status / 100 == 2 && json_is_object(reply)) {
        return reply;
    }

    mesh_client_explain(client, client->status, reply);
    json_decref(reply);

    return NULL;
}


/* Whether the reply is a 200 of that type. */

static bool
mesh_client_gives(const mesh_client_t *client, const char *wanted, long *status)
{
    char *type;

    return curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, status)
               == CURLE_OK
           && *status == 200
           && curl_easy_getinfo(client->curl, CURLINFO_CONTENT_TYPE, &type)
                  == CURLE_OK
           && type != NULL && mesh_str_starts(mesh_str(type), mesh_str(wanted));
}


static bool
mesh_client_get(mesh_client_t *client, const mesh_buf_t *route,
                const char *type)
{
    json_t *reply;

    if (!mesh_client_fetch(client, route, NULL)) {
        return false;
    }

    if (mesh_client_gives(client, type, &client->status)) {
        return true;
    }

    reply =
        json_loadb(client->reply.data, client->reply.len, JSON_ALLOW_NUL, NULL);

    mesh_client_explain(client, client->status, reply);
    json_decref(reply);

    return false;
}


bool
mesh_client_text(mesh_client_t *client, const mesh_buf_t *route)
{
    return mesh_client_get(client, route, "application/json");
}


bool
mesh_client_lines(mesh_client_t *client, const mesh_buf_t *route)
{
    client->next[0] = '\0';

    return mesh_client_get(client, route, "application/x-ndjson");
}


static bool
mesh_client_is_streaming(const mesh_client_t *client, long *status)
{
    return mesh_client_gives(client, "text/event-stream", status);
}


static size_t
mesh_client_pass(char *data, size_t size, size_t n, void *context)
{
    long           status;
    mesh_client_t *client = context;

    if (!mesh_client_is_streaming(client, &status)) {
        return mesh_client_receive(data, size, n, &client->reply);
    }

    return client->sink(client->sink_data, (mesh_str_t){ n, data }) ? n : 0;
}


bool
mesh_client_follow(mesh_client_t *client, const mesh_buf_t *route,
                   mesh_client_sink_pt sink, void *data)
{
    long     status;
    json_t  *reply;
    CURLcode rc;

    client->sink = sink;
    client->sink_data = data;

    if (!mesh_client_set(client, TIMEOUT_MS, 0L)
        || !mesh_client_set(client, CONNECTTIMEOUT_MS, client->timeout)
        || !mesh_client_set(client, LOW_SPEED_LIMIT, 1L)
        || !mesh_client_set(client, LOW_SPEED_TIME, MESH_CLIENT_SILENCE)
        || !mesh_client_set(client, WRITEFUNCTION, mesh_client_pass)
        || !mesh_client_set(client, WRITEDATA, client))
    {
        mesh_term_error("cannot set up libcurl");
        return false;
    }

    status = 0;
    rc = mesh_client_perform(client, route, NULL);

    if (mesh_client_is_streaming(client, &status)
        && (rc == CURLE_OK || rc == CURLE_WRITE_ERROR))
    {
        return true;
    }

    if (rc != CURLE_OK) {
        mesh_term_error("no answer from %.*s: %s", MESH_FMT(client->base),
                        client->error[0] ? client->error
                                         : curl_easy_strerror(rc));
        return true;
    }

    reply =
        json_loadb(client->reply.data, client->reply.len, JSON_ALLOW_NUL, NULL);

    mesh_client_explain(client, status, reply);
    json_decref(reply);

    return status == 429 || status >= 500;
}


void
mesh_client_escape(mesh_client_t *client, mesh_buf_t *route, const char *text)
{
    char *escaped;

    escaped = curl_easy_escape(client->curl, text, 0);

    if (escaped == NULL) {
        route->failed = true;
        return;
    }

    mesh_buf_add_text(route, escaped);
    curl_free(escaped);
}


void
mesh_client_close(mesh_client_t *client)
{
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->headers);
    mesh_buf_free(&client->base);
    mesh_buf_free(&client->reply);
}
