#include "api/tokens.h"


static void
mesh_tokens_digest(mesh_str_t secret, uint8_t *digest)
{
    mesh_mac_digest(mesh_str("token"), secret, digest, MESH_MAC_LEN);
}


const char *
mesh_tokens_parse(mesh_str_t line, mesh_token_t *token)
{
    mesh_str_t name, secret, scope;

    name = mesh_str_trim(mesh_str_cut(&line, ':'));
    secret = mesh_str_trim(mesh_str_cut(&line, ':'));
    scope = mesh_str_trim(line);

    if (name.len == 0 || secret.len == 0) {
        return "expected \"name:token\" or \"name:token:scope\"";
    }

    if (name.len > MESH_NAME_MAX) {
        return "the name is longer than 64 bytes";
    }

    if (memchr(name.data, '\0', name.len) != NULL) {
        return "the name has a NUL byte; save the file as UTF-8";
    }

    if (scope.len != 0 && !mesh_str_is(scope, "read")
        && !mesh_str_starts(scope, mesh_str("review=")))
    {
        return "the scope must be \"read\" or \"review=SKILL,...\", or be left "
               "out, and a token cannot hold a colon";
    }

    *token = (mesh_token_t){ .scope.kind = MESH_SCOPE_ALL };

    if (scope.len != 0) {
        token->scope.kind = mesh_str_is(mesh_str_cut(&scope, '='), "read")
                                ? MESH_SCOPE_READ
                                : MESH_SCOPE_REVIEW;
        token->scope.skills = scope;
    }

    memcpy(token->name, name.data, name.len);
    mesh_tokens_digest(secret, token->digest);

    return NULL;
}


const mesh_token_t *
mesh_tokens_find(const mesh_token_t *tokens, size_t n, mesh_str_t authorization)
{
    size_t              i;
    uint8_t             digest[MESH_MAC_LEN];
    const mesh_token_t *found;

    if (!mesh_str_caseeq(mesh_str_cut(&authorization, ' '), mesh_str("Bearer")))
    {
        return NULL;
    }

    mesh_tokens_digest(mesh_str_trim(authorization), digest);

    for (found = NULL, i = 0; i < n; i++) {
        if (mesh_mac_equal(digest, tokens[i].digest, sizeof(digest))) {
            found = &tokens[i];
        }
    }

    return found;
}


bool
mesh_tokens_next_skill(mesh_str_t *skills, mesh_str_t *skill)
{
    while (skills->len != 0) {
        *skill = mesh_str_trim(mesh_str_cut(skills, ','));

        if (skill->len != 0) {
            return true;
        }
    }

    return false;
}


bool
mesh_tokens_may_decide(const mesh_scope_t *scope, mesh_str_t skill)
{
    mesh_str_t rest, own;

    for (rest = scope->skills; mesh_tokens_next_skill(&rest, &own); /* void */)
    {
        if (mesh_str_eq(own, skill)) {
            return true;
        }
    }

    return scope->kind == MESH_SCOPE_ALL;
}
