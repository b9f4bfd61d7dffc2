#include "ui/server.h"

#include "base/embedded.h"
#include "base/library.h"
#include "query/run/kept_groups.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

extern const struct embedded_file page_files[];

enum {
    SECRET_BYTES = 16,
    SECRET_LENGTH = 2 * SECRET_BYTES,
    REQUEST_BYTES_LIMIT = 64 * 1024, // the request line and the headers
    CONNECTIONS_LIMIT = 256,
    IDLE_SECONDS = 30,
};

struct server {
    struct site *site;
    struct kept_groups *kept;
    struct MHD_Daemon *daemon;
    uint16_t port;
    char token[SECRET_LENGTH + 1], ticket[SECRET_LENGTH + 1];
    bool ticket_spent;
};

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     const char *type, struct MHD_Response *response) {
    static const char *const headers[][2] = {
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
         "require-trusted-types-for 'script'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
    };
    if (!response)
        return MHD_NO;
    LOADED(MHD_add_response_header)(response, "Content-Type", type);
    for (size_t index = 0; index < COUNT_OF(headers); index++)
        LOADED(MHD_add_response_header)(response, headers[index][0], headers[index][1]);
    enum MHD_Result result = LOADED(MHD_queue_response)(connection, status, response);
    LOADED(MHD_destroy_response)(response);
    return result;
}

// Takes the reference.
static enum MHD_Result send_json(struct MHD_Connection *connection, unsigned status, json_t *body) {
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    if (!text)
        return MHD_NO;
    return send_response(
        connection, status, "application/json",
        LOADED(MHD_create_response_from_buffer)(strlen(text), text, MHD_RESPMEM_MUST_FREE));
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why) {
    return send_json(connection, status, json_pack("{s:o}", "error", json_lines(why)));
}

static enum MHD_Result send_to_page(const struct server *server,
                                    struct MHD_Connection *connection) {
    AUTO_FREE char *location = format_string("/%s/", server->token);
    struct MHD_Response *response =
        LOADED(MHD_create_response_from_buffer)(0, "", MHD_RESPMEM_PERSISTENT);
    if (response)
        LOADED(MHD_add_response_header)(response, "Location", location);
    return send_response(connection, MHD_HTTP_SEE_OTHER, "text/plain", response);
}

static const char *content_type(const char *name) {
    if (ends_with(name, ".js"))
        return "text/javascript; charset=utf-8";
    if (ends_with(name, ".css"))
        return "text/css; charset=utf-8";
    return ends_with(name, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

static enum MHD_Result send_page_file(struct MHD_Connection *connection, const char *name) {
    for (const struct embedded_file *file = page_files; file->name; file++)
        if (!strcmp(file->name, *name ? name : "index.html"))
            return send_response(connection, MHD_HTTP_OK, content_type(file->name),
                                 LOADED(MHD_create_response_from_buffer)(
                                     file->size, (void *)file->bytes, MHD_RESPMEM_PERSISTENT));
    return refuse(connection, MHD_HTTP_NOT_FOUND, "no such page or route");
}

static enum MHD_Result keep_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      size_t name_size, const char *value, size_t value_size) {
    (void)kind;
    struct request *request = context;
    request->has_zero_byte |= strlen(name) != name_size || (value && strlen(value) != value_size);
    ARRAY_PUSH(&request->parameters, (struct parameter){name, value ? value : ""});
    return MHD_YES;
}

struct client {
    int socket;
    atomic_bool has_hung_up;
};

static bool has_hung_up(void *context) {
    struct client *client = context;
    if (poll(&(struct pollfd){.fd = client->socket, .events = POLLRDHUP}, 1, 0) > 0)
        client->has_hung_up = true;
    return client->has_hung_up;
}

// Gives up when the client hangs up, so that a question nobody waits for does not delay the next.
static struct error *answer_while_wanted(struct MHD_Connection *connection,
                                         const struct route *route, const struct request *request,
                                         json_t **answer) {
    struct client client = {
        LOADED(MHD_get_connection_info)(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd};
    analysis_watch_asker(request->analysis, has_hung_up, &client);
    struct error *error = route_answer(route, request, answer);
    analysis_watch_asker(request->analysis, NULL, NULL);
    if (!client.has_hung_up)
        return error;
    json_decref(TAKE(*answer)); // a part of it may be missing
    error_destroy(error);
    return error_new("the question was dropped, since the client closed its side; keep the "
                     "connection open until the answer comes");
}

static enum MHD_Result send_answer(struct server *server, struct MHD_Connection *connection,
                                   const struct route *route) {
    struct request request = {.site = server->site, .analysis = server->site->analysis};
    LOADED(MHD_get_connection_values_n)
    (connection, MHD_GET_ARGUMENT_KIND, keep_parameter, &request);
    json_t *answer = NULL;
    CLEANUP(error_cleanup)
    struct error *error = answer_while_wanted(connection, route, &request, &answer);
    ARRAY_FREE(&request.parameters);
    if (!error)
        return send_json(connection, MHD_HTTP_OK, answer);
    return refuse(connection,
                  error->kind == ERROR_USAGE ? MHD_HTTP_BAD_REQUEST
                                             : MHD_HTTP_UNPROCESSABLE_CONTENT,
                  error->message);
}

static const char *header(struct MHD_Connection *connection, const char *name) {
    return LOADED(MHD_lookup_connection_value)(connection, MHD_HEADER_KIND, name);
}

// Any port will do, since an SSH tunnel may end on another one.
static bool host_is_loopback(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t index = 0; host && index < COUNT_OF(names); index++) {
        size_t length = strlen(names[index]);
        if (strncasecmp(host, names[index], length) != 0)
            continue;
        const char *port = host + length;
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

static bool has_body(struct MHD_Connection *connection) {
    const char *length = header(connection, "Content-Length");
    return header(connection, "Transfer-Encoding") || (length && strcmp(length, "0") != 0);
}

// What follows /SECRET in the path, or NULL. The time taken tells nothing of the secret.
static const char *after_secret(const char *path, const char *secret) {
    if (strlen(path) <= SECRET_LENGTH || path[0] != '/')
        return NULL;
    unsigned difference = 0;
    for (size_t index = 0; index < SECRET_LENGTH; index++)
        difference |= (unsigned char)(path[1 + index] ^ secret[index]);
    const char *rest = path + 1 + SECRET_LENGTH;
    return !difference && (!*rest || *rest == '/') ? rest : NULL;
}

static enum MHD_Result dispatch(struct server *server, struct MHD_Connection *connection,
                                const char *path, const char *method) {
    if (!host_is_loopback(header(connection, "Host")))
        return refuse(connection, MHD_HTTP_FORBIDDEN, "the host must be localhost or 127.0.0.1");
    if (!server->ticket_spent && after_secret(path, server->ticket)) {
        server->ticket_spent = true;
        return send_to_page(server, connection);
    }
    const char *rest = after_secret(path, server->token);
    if (!rest)
        return refuse(connection, MHD_HTTP_FORBIDDEN,
                      "the token is missing or wrong; open the whole URL that mobj ui printed");
    if (!*rest)
        return send_to_page(server, connection);

    struct route route;
    bool is_route = route_find(rest + 1, &route);
    if (strcmp(strcmp(method, "HEAD") ? method : "GET", is_route ? route.method : "GET") != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes another method");
    return is_route ? send_answer(server, connection, &route)
                    : send_page_file(connection, rest + 1);
}

static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **begun) {
    (void)version, (void)body, (void)body_size;
    if (has_body(connection))
        return refuse(connection, MHD_HTTP_CONTENT_TOO_LARGE, "a request has no body");
    // An answer at the first call would close the connection.
    if (!*begun) {
        *begun = server;
        return MHD_YES;
    }
    return dispatch(server, connection, path, method);
}

static struct error *make_secret(char *secret) {
    uint8_t bytes[SECRET_BYTES];
    if (getrandom(bytes, sizeof bytes, 0) != (ssize_t)sizeof bytes)
        return error_errno("cannot make a random token");
    for (size_t index = 0; index < sizeof bytes; index++)
        snprintf(secret + 2 * index, 3, "%02x", bytes[index]);
    return NULL;
}

static struct error *listen_on_loopback(int listener, uint16_t *port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size))
        return error_new("cannot listen on 127.0.0.1:%u: %s%s", *port, strerror(errno),
                         *port ? "; give another --port, or none to take a free one" : "");
    *port = ntohs(address.sin_port);
    return NULL;
}

static void stop_keeping_groups(struct server *server) {
    analysis_keep_groups_in(server->site->analysis, NULL);
    kept_groups_destroy(server->kept);
}

struct error *server_start(struct site *site, uint16_t port, struct server **out) {
    TRY(library_load("libmicrohttpd.so.12"));
    AUTO_FREE struct server *server = NEW(struct server);
    *server = (struct server){.site = site, .port = port};
    TRY(make_secret(server->token));
    TRY(make_secret(server->ticket));
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    TRY(listen_on_loopback(listener, &server->port));

    server->kept = kept_groups_create();
    analysis_keep_groups_in(site->analysis, server->kept);
    // One thread serves all connections, since an analysis answers one question at a time.
    server->daemon = LOADED(MHD_start_daemon)(
        MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
        listener, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES_LIMIT,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_LIMIT, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon) {
        struct error *error = error_errno("cannot start the web server");
        stop_keeping_groups(server);
        return error;
    }
    listener = -1; // the daemon's now
    *out = TAKE(server);
    return NULL;
}

void server_destroy(struct server *server) {
    LOADED(MHD_stop_daemon)(server->daemon);
    stop_keeping_groups(server);
    free(server);
}

char *server_url(const struct server *server) {
    return format_string("http://127.0.0.1:%u/%s/", server->port, server->token);
}

char *server_ticket_url(const struct server *server) {
    return format_string("http://127.0.0.1:%u/%s/", server->port, server->ticket);
}
