/*
 * io/net.h for the Python tests. Each line of input is a command and its arguments, with tabs between. Each
 * gets a line "STATUS RESULT" or "STATUS MESSAGE". Commands that read do so from the inputs of the last
 * `open`.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "io/net/engine.h"
#include "support/support.h"

enum { MOST_WORDS = 300, THREADS = 4 };

static ta_net *net;
static ta_input *inputs[MOST_WORDS];
static size_t input_count;
static double deadline;
static char result[1 << 18];

#define SAY(...) snprintf(result + strlen(result), sizeof result - strlen(result), __VA_ARGS__)

static bool is_late(const void *user)
{
    (void)user;
    return deadline && ta_monotonic_seconds() > deadline;
}
static const ta_cancel cancel = {is_late, NULL};

static void close_inputs(void)
{
    while (input_count)
        ta_input_free(inputs[--input_count]);
}

/* URL... */
static ta_status open_all(char **words, ta_error *err)
{
    ta_request *requests[MOST_WORDS] = {0};
    ta_status status = TA_OK;
    close_inputs();
    for (size_t i = 0; words[i] && status == TA_OK; i++)
        status = ta_remote_open_start(net, words[i], &requests[i], err);
    for (size_t i = 0; requests[i]; i++)
        if (status != TA_OK)
            ta_request_free(requests[i]);
        else if ((status = ta_remote_open_finish(requests[i], cancel, &inputs[input_count], err)) == TA_OK)
            input_count++;
    for (size_t i = 0; i < input_count; i++)
        SAY("%s %" PRIu64 " %" PRIx64 "\t", inputs[i]->name, inputs[i]->medium.size,
            ta_hash(0, &inputs[i]->identity, sizeof inputs[i]->identity));
    return status;
}

typedef struct {
    const ta_input *input;
    char *bytes;
    uint64_t piece, first;
    ta_error error;
} share;

/* Starts every THREADS-th piece at once, and takes them as they come. */
static void *read_share(void *argument)
{
    share *work = argument;
    const uint64_t size = work->input->medium.size;
    ta_request **requests = calloc(size / work->piece + 1, sizeof(ta_request *));
    size_t count = 0, done;
    ta_status status = TA_OK;
    for (uint64_t at = work->first; at < size && status == TA_OK; at += THREADS * work->piece) {
        const ta_span span = {at, TA_MIN_OF(work->piece, size - at)};
        status = ta_remote_read_start(work->input, span, work->bytes + at, &requests[count], &work->error);
        count += status == TA_OK;
    }
    while (count && status == TA_OK &&
           (status = ta_request_wait_any(requests, count, cancel, &done, &work->error)) == TA_OK) {
        status = ta_request_wait(requests[done], cancel, &work->error);
        ta_request_free(requests[done]);
        requests[done] = requests[--count];
    }
    while (count)
        ta_request_free(requests[--count]);
    free(requests);
    work->error.status = status;
    return NULL;
}

static void save(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "ab");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
}

/* PIECE-SIZE FILE: appends each input to the file. With a size of 0, by one blocking read. */
static ta_status read_all(char **words, ta_error *err)
{
    const uint64_t piece = strtoull(words[0], NULL, 10);
    ta_status status = TA_OK;
    for (size_t i = 0; i < input_count && status == TA_OK; i++) {
        const size_t size = inputs[i]->medium.size;
        char *bytes = calloc(size + 1, 1);
        share shares[THREADS];
        pthread_t threads[THREADS];
        for (uint64_t t = 0; piece && t < THREADS; t++) {
            shares[t] = (share){inputs[i], bytes, piece, t * piece, {0}};
            pthread_create(&threads[t], NULL, read_share, &shares[t]);
        }
        for (size_t t = 0; piece && t < THREADS; t++)
            if (pthread_join(threads[t], NULL) == 0 && shares[t].error.status != TA_OK)
                status = (*err = shares[t].error).status;
        if (!piece)
            status = ta_medium_read(&inputs[i]->medium, 0, bytes, size, err);
        save(words[1], bytes, size);
        free(bytes);
    }
    return status;
}

/* Starts 50 reads of a byte, from 20000 on, then waits for the last and gives up the rest. */
static ta_status hurry(char **words, ta_error *err)
{
    (void)words;
    enum { COUNT = 50 };
    ta_request *requests[COUNT];
    char *bytes = malloc(COUNT);
    for (size_t i = 0; i < COUNT; i++)
        if (ta_remote_read_start(inputs[0], (ta_span){20000 + i, 1}, bytes + i, &requests[i], err) != TA_OK)
            abort();
    const ta_status status = ta_request_wait(requests[COUNT - 1], cancel, err);
    for (size_t i = COUNT; i-- > 0;)
        ta_request_free(requests[i]);
    free(bytes);
    return status;
}

/* As read_all(), in a child process. */
static ta_status read_forked(char **words, ta_error *err)
{
    const pid_t child = fork();
    if (child == 0) {
        const ta_status status = read_all(words, err);
        ta_net_free(net);
        _exit((int)status);
    }
    int status;
    return waitpid(child, &status, 0) == child && status == 0 ? TA_OK
                                                              : TA_FAIL(err, TA_ERR_IO, "the child failed");
}

/* URL FILE LIMIT JSON HEADER... */
static ta_status fetch(char **words, ta_error *err)
{
    const ta_document_query query = {words[0], *words[3] ? words[3] : NULL, (const char *const *)words + 4,
                                     strtoull(words[2], NULL, 10)};
    ta_document document;
    TA_TRY(ta_document_fetch(net, &query, cancel, &document, err));
    save(words[1], document.text, strlen(document.text));
    SAY("%s", document.url);
    ta_document_release(&document);
    return TA_OK;
}

static ta_status read_file(uint64_t offset, void *buffer, size_t count, void *file, ta_error *err)
{
    return ta_read_descriptor(fileno(file), offset, buffer, count, err);
}

/* URL FILE */
static ta_status put(char **words, ta_error *err)
{
    FILE *file = fopen(words[1], "rb");
    fseek(file, 0, SEEK_END);
    const ta_medium content = {.read = read_file, .object = file, .size = (uint64_t)ftell(file)};
    const ta_status status = ta_object_put(net, words[0], &content, "image/tiff", cancel, err);
    fclose(file);
    return status;
}

/* URL */
static ta_status delete_object(char **words, ta_error *err)
{
    return ta_object_delete(net, words[0], cancel, err);
}

static ta_status say_listed(const char *url, uint64_t size, void *user, ta_error *err)
{
    (void)user, (void)err;
    SAY("%s %" PRIu64 "\t", url, size);
    return TA_OK;
}

/* PREFIX [deep] */
static ta_status list(char **words, ta_error *err)
{
    return ta_object_list(net, words[0], words[1] != NULL, say_listed, NULL, cancel, err);
}

static ta_status counts(char **words, ta_error *err)
{
    (void)words, (void)err;
    const ta_net_counts now = ta_net_count(net);
    SAY("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, now.requests, now.retries, now.received, now.sent);
    return TA_OK;
}

/* SECONDS, or 0 for never */
static ta_status cancel_after(char **words, ta_error *err)
{
    (void)err;
    const double seconds = strtod(words[0], NULL);
    deadline = seconds ? ta_monotonic_seconds() + seconds : 0;
    return TA_OK;
}

int main(void)
{
    static const struct {
        const char *name;
        ta_status (*run)(char **words, ta_error *err);
    } commands[] = {{"open", open_all},        {"read", read_all}, {"hurry", hurry},
                    {"fork", read_forked},     {"fetch", fetch},   {"put", put},
                    {"delete", delete_object}, {"list", list},     {"counts", counts},
                    {"cancel", cancel_after}};
    static char line[1 << 16];
    ta_error err;
    if (ta_net_new(&net, &err) != TA_OK)
        return 1;
    while (fgets(line, sizeof line, stdin)) {
        char *words[MOST_WORDS] = {0}, *rest = line;
        line[strcspn(line, "\n")] = result[0] = '\0';
        for (size_t count = 0; rest && count + 1 < MOST_WORDS; count++)
            words[count] = strsep(&rest, "\t");
        for (size_t i = 0; i < TA_COUNT_OF(commands); i++)
            if (strcmp(line, commands[i].name) == 0) {
                const ta_status status = commands[i].run(words + 1, &err);
                printf("%d %s\n", status, status == TA_OK ? result : err.message);
            }
        fflush(stdout);
    }
    close_inputs();
    ta_net_free(net);
    return 0;
}
