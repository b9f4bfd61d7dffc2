// The analyzer's HTTP server: it admits requests, and hands them to routes.h one at a time.
#pragma once

#include "ui/routes.h"

struct server;

// Listens on 127.0.0.1; a port of 0 takes a free one. `site` must outlive the server, and is the
// server's alone until then.
MUST_CHECK struct error *server_start(struct site *site, uint16_t port, struct server **out);
void server_destroy(struct server *server);
DEFINE_CLEANUP(server)

// The caller frees both. The ticket leads to the URL once, so it is safe on a browser's command
// line, where other users can read it.
char *server_url(const struct server *server);
char *server_ticket_url(const struct server *server);
