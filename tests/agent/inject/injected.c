// A library for the injection tests. Its entries do what a borrowed thread must be guarded from.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): glibc's own switch
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static int calls;

// Waits until the FIFO that the variable names, if any, has been opened and closed.
static void PassGate(const char* variable) {
  const char* path = getenv(variable);
  if (path == NULL) return;
  const int gate = TEMP_FAILURE_RETRY(open(path, O_RDONLY));
  char byte = 0;
  while (TEMP_FAILURE_RETRY(read(gate, &byte, 1)) > 0) {
  }
  close(gate);
}

__attribute__((constructor)) static void Construct(void) { PassGate("CONSTRUCTOR_GATE"); }

// Returns how often it has been called, or -1 if a file does not hold its own place in the list.
int Count(int a, int b, int c, int d) {
  PassGate("ENTRY_GATE");
  const int files[] = {a, b, c, d};
  for (int i = 0; i < 4 && files[i] >= 0; ++i) {
    char byte = 0;
    if (pread(files[i], &byte, 1, 0) != 1 || byte != '0' + i ||
        fcntl(files[i], F_ADD_SEALS, F_SEAL_SHRINK) != 0 || close(files[i]) != 0) {
      return -1;
    }
  }
  void* volatile block = malloc(5000);
  free(block);
  if (dlsym(RTLD_DEFAULT, "malloc") == NULL) return -1;
  __asm__ volatile("vzeroall" ::: "memory");
  errno = ENOTTY;
  return ++calls;
}

// A sleep makes the kernel forget how to resume the thread's own.
int Sleep(int a, int b, int c, int d) {
  usleep(1);
  return Count(a, b, c, d);
}

int Terminate(void) { return kill(getpid(), SIGTERM); }

int Crash(void) { __builtin_trap(); }

int Exit(void) { _exit(7); }

static void* RunSleep(void* unused) {
  execl("/bin/sleep", "sleep", "600", NULL);
  return unused;
}

// Another thread runs a new program while this one is borrowed.
int Exec(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, RunSleep, NULL) || pthread_join(thread, NULL);
}
