#include "client/run/interrupts.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "report/run_results.h"

namespace assay::client {
namespace {

std::atomic<bool> graceful = false;
sem_t signalled;

void OnInterrupt(int /*signal*/) {
  if (graceful.exchange(false)) {
    sem_post(&signalled);
    return;
  }
  // Keeps the shell's prompt off the progress bar's line.
  if (isatty(STDERR_FILENO) != 0) std::ignore = write(STDERR_FILENO, "\n", 1);
  _exit(kExitCancelled);
}

}  // namespace

void ExitOnInterrupt() {
  sem_init(&signalled, /*pshared=*/0, /*value=*/0);
  struct sigaction action{};
  action.sa_handler = OnInterrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

GracefulInterrupt::GracefulInterrupt()
    : listener_([this](const std::stop_token& ending) {
        TEMP_FAILURE_RETRY(sem_wait(&signalled));
        if (!ending.stop_requested()) source_.request_stop();
      }) {
  graceful = true;
}

GracefulInterrupt::~GracefulInterrupt() {
  listener_.request_stop();
  if (graceful.exchange(false)) sem_post(&signalled);
}

}  // namespace assay::client
