/*
 * Agent cards, whose URLs would lead a client around the gateway.
 */

#ifndef NGX_MESH_CARD_H
#define NGX_MESH_CARD_H


#include "nginx/module.h"


void ngx_mesh_card_init(void);

/* The reply to this request, if it is a success, has a card to rewrite. */
ngx_int_t ngx_mesh_card_expect(ngx_http_request_t *r);


#endif /* NGX_MESH_CARD_H */
