/* kjit-worker: the process in which the tuner compiles and runs candidates, so that it can afford to lose them. */
#include "tuner/protocol.h"
#include "tuner/worker/serve.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The worker ends by killing its process group, which had better be its own. */
static bool was_spawned_by_tuner(void)
{
    struct stat status;
    return fstat(KJ_WORKER_SOCKET, &status) == 0 && S_ISSOCK(status.st_mode) && getpgrp() == getpid();
}

/* A pipe or a lock of the host program must not be held open here, nor the socket by a tool that a driver runs. */
static void shed_descriptors(void)
{
    fcntl(KJ_WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        int64_t descriptor;
        if (kj_parse_int(entry->d_name, &descriptor) && descriptor > KJ_WORKER_SOCKET && descriptor != dirfd(folder))
            close((int)descriptor);
    }
    closedir(folder);
}

/* No exit handler runs, since one may wait for a kernel that never ends. */
static _Noreturn void end_group(void)
{
    kill(0, SIGKILL);
    _exit(EXIT_FAILURE);
}

/* A child of the tuner's may keep the socket open after the tuner has gone. */
static void *watch_tuner(void *unused)
{
    enum { LOOK_EVERY_MS = 250 };
    (void)unused;
    struct pollfd hangup = {.fd = KJ_WORKER_SOCKET, .events = POLLRDHUP};
    for (pid_t tuner = getppid(); poll(&hangup, 1, LOOK_EVERY_MS) < 1 && getppid() == tuner;)
        continue;
    end_group();
}

int main(void)
{
    if (!was_spawned_by_tuner()) {
        fputs("kjit-worker " KJIT_VERSION ": kjit runs this program while it tunes; try `kjit tune`\n", stderr);
        return 2;
    }
    shed_descriptors();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    pthread_t watchdog;
    if (pthread_create(&watchdog, NULL, watch_tuner, NULL) != 0)
        return EXIT_FAILURE;
    kj_serve(&(kj_channel){.socket = KJ_WORKER_SOCKET});
    end_group();
}
