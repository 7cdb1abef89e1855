/* The viewer's life, from its address to the signal that ends it. */
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#include "cli/view/site.h"
#include "cli/view/view.h"

static sem_t signalled;

static void note_signal(int number)
{
    (void)number;
    sem_post(&signalled);
}

/* A second signal ends the program at once. */
static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sem_init(&signalled, 0, 0);
    for (int i = 0; i < KIT_COUNT_OF(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i],
                      &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART},
                      NULL);
    }
}

void view_serve(kit_job *job, int port, const char *zones, const char *base_map)
{
    view_server *server = view_listen(job, port);
    view_site *site = server ? view_open_site(job, zones, base_map) : NULL;
    if (site && view_start_serving(server, view_answer, site)) {
        catch_signals();
        const bool is_told = puts(view_address(server)) >= 0 && fflush(stdout) == 0;
        if (is_told)
            kit_notice(job, "open that address in a browser; Ctrl-C stops the viewer");
        while (is_told && sem_wait(&signalled) != 0 && errno == EINTR)
            continue;
        view_stop_serving(server);
    }
    view_close_site(site);
}
