/* The viewer's server: on loopback only, behind a token, with a thread for each connection. */
#ifndef VIEW_HTTP_H
#define VIEW_HTTP_H

#include "cmdkit/json.h"

typedef struct view_server view_server;

typedef struct {
    kit_job job;      /* its memory, its scope if it makes one, and its failure, which is then the answer */
    const char *path; /* after the token and its slash */

    /* The answer, which must last as long as the job. With no type, there is no such path. */
    const char *type;
    ta_bytes body;

    /* The rest is the server's own. */
    view_server *server;
    struct MHD_Connection *connection;
} view_request;

/* Called on many threads at once. */
typedef void view_answer_fn(view_request *request, void *user);

/* Takes a port, which is any free one for 0. The job owns the result, which is NULL on failure. */
view_server *view_listen(kit_job *job, int port);
/* It ends in a slash. */
const char *view_address(const view_server *server);
bool view_start_serving(view_server *server, view_answer_fn *answer, void *user);
/* Cancels the requests in hand, and waits for them. */
void view_stop_serving(view_server *server);

/* From the query, or NULL. */
const char *view_parameter(const view_request *request, const char *name);
/* Whether the client has hung up, or the server is stopping: the `cancelled` of ta_read_options. */
bool view_is_unwanted(void *request);
/* Gives the request's job a scope of `flow`, whose runs end once it is unwanted. NULL on failure. */
ta_flow *view_begin_scope(view_request *request, const ta_flow *flow);
/* Frees any such scope, and with it any failure of building that the job has not yet seen. */
void view_end_scope(view_request *request);
/* Answers with `value`, and releases it. */
void view_answer_json(view_request *request, json_t *value);

#endif
