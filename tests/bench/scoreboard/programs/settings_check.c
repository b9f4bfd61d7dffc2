// Every request asks the file system whether the settings changed. The fix asks now and then.
#include "workload.h"
#include <sys/stat.h>

static time_t settings_version(void) {
    struct stat status;
    require(!stat("/etc/passwd", &status), "stat");
    return status.st_mtime;
}

static uint64_t answer_request(long request) {
    static time_t version;
    if (!workload.fixed || request % 1000 == 0)
        version = settings_version();
    return compute(request + version, 120);
}

int main(int argc, char **argv) {
    read_arguments(argc, argv);
    long done = 0;
    for (start_clock(); !workload.over; done++)
        result = answer_request(done);
    return print_rate(done);
}
