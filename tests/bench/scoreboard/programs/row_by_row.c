// Workers ask a slow store for one row at a time, and sleep until each answer comes. The fix asks
// for 400 at once.
#include "workload.h"
#include <sys/socket.h>

#define CLIENTS 4

static int requests[2], replies[CLIENTS][2];

static long run_store(void) {
    for (int open = CLIENTS, client; open > 0;) {
        require(read(requests[0], &client, sizeof client) == sizeof client, "read");
        if (client < 0) {
            open--;
            continue;
        }
        usleep(300); // the disk
        require(write(replies[client][1], "+", 1) == 1, "write");
    }
    return 0;
}

static void send_request(int client) {
    require(write(requests[1], &client, sizeof client) == sizeof client, "write");
}

static void fetch_rows(int client) {
    char reply;
    send_request(client);
    require(recv(replies[client][0], &reply, 1, 0) == 1, "recv");
}

static long build_report(int client) {
    long rows = workload.fixed ? 400 : 1, done = 0;
    for (; !workload.over; done += rows) {
        fetch_rows(client);
        result = compute(done, rows * 40000);
    }
    send_request(-1);
    return done;
}

static long take_part(int index) {
    return index < CLIENTS ? build_report(index) : run_store();
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    require(!pipe(requests), "pipe");
    for (int i = 0; i < CLIENTS; i++)
        require(!socketpair(AF_UNIX, SOCK_STREAM, 0, replies[i]), "socketpair");
    start_clock();
    return print_rate(run_threads(CLIENTS + 1, take_part));
}
