// Blocking calls in awkward places. `os_calls CASE` prints what it saw, which tracing must not
// change.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier): glibc's own switch
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SHOW(call)                                        \
  do {                                                    \
    errno = EDOM;                                         \
    const long shown = (long)(call);                      \
    printf("%s = %ld, errno %d\n", #call, shown, errno);  \
  } while (0)
#define NAMED __attribute__((noinline))

enum { kPauseUs = 20000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int ends[2];
static sigjmp_buf landing;

// Before the constructors of all libraries.
static void BeforeStart(void) { usleep(100); }
__attribute__((section(".preinit_array"), used)) static void (*before_start)(void) = BeforeStart;

static pthread_t Start(void* (*work)(void*)) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, NULL) != 0) abort();
  return thread;
}

static struct timespec Soon(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  const long ns = time.tv_nsec + kPauseUs * 1000L;
  return (struct timespec){time.tv_sec + ns / 1000000000, ns % 1000000000};
}

static void ShowSignalMask(void) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, NULL, &mask);
  printf("blocked: %d %d\n", sigismember(&mask, SIGUSR1), sigismember(&mask, SIGUSR2));
}

// Repeats, in case the first comes before the call that it is to interrupt.
static void Alarm(void (*handler)(int)) {
  if (handler != NULL) sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
  const struct timeval period = {0, handler != NULL ? 2 * kPauseUs : 0};
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void Results(void) {
  char text[8] = "";
  int count = 0;
  struct stat status;
  SHOW(usleep(kPauseUs));
  SHOW(read(-1, text, 1));
  SHOW(open("/no/such/file", O_RDONLY));
  const int fd = open("made", O_CREAT | O_RDWR | O_TRUNC, 0400);
  SHOW(fd);
  SHOW(fstat(fd, &status) + (status.st_mode & 0777) + unlink("made"));
  SHOW(pwrite(fd, "far", 3, 1L << 33));
  SHOW(pread(fd, text, 7, 1L << 33));
  SHOW(write(ends[1], "abc", 3));
  SHOW(ioctl(ends[0], FIONREAD, &count) + count);
  // A length that the compiler cannot know makes it __recvfrom_chk, with seven arguments.
  struct sockaddr_storage from;
  socklen_t from_size = sizeof from;
  SHOW(recvfrom(ends[0], text, count, 0, (struct sockaddr*)&from, &from_size) + from_size);
  SHOW(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, kPauseUs / 1000));
  struct timespec deadline = Soon(CLOCK_REALTIME);
  SHOW(sem_timedwait(&semaphore, &deadline));

  // The older version of the call would ignore the clock, and return at once.
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&condition, &monotonic);
  pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  SHOW(pthread_mutex_lock(&checked));
  SHOW(pthread_mutex_lock(&checked));
  deadline = Soon(CLOCK_MONOTONIC);
  SHOW(pthread_cond_timedwait(&condition, &checked, &deadline));
  printf("%s\n", text);
}

static void SleepInHandler(int signal) {
  const int saved = errno;
  poll(NULL, 0, signal == SIGALRM ? 2 : 0);
  errno = saved;
}

static void JumpFromHandler(int signal) { siglongjmp(landing, signal); }

static void Signals(void) {
  char byte;
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, SIGUSR1);
  sigprocmask(SIG_BLOCK, &one, NULL);
  Alarm(SleepInHandler);
  SHOW(read(ends[0], &byte, 1));
  if (sigsetjmp(landing, 1) == 0) {
    Alarm(JumpFromHandler);
    for (;;) pause();
  }
  Alarm(NULL);
  SHOW(usleep(kPauseUs));
  ShowSignalMask();
}

static void Unlock(void* locked) { printf("cleaned up: %d\n", pthread_mutex_unlock(locked)); }

static void* WaitForever(void* unused) {
  pthread_mutex_lock(&mutex);
  pthread_cleanup_push(Unlock, &mutex);
  sem_post(&semaphore);
  for (;;) pthread_cond_wait(&condition, &mutex);
  pthread_cleanup_pop(0);
  return unused;
}

// A lock is no cancellation point, however long it takes.
static void* LockWhileCancelled(void* unused) {
  pthread_cancel(pthread_self());
  sem_post(&semaphore);
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  sem_post(&semaphore);
  pthread_testcancel();
  return unused;
}

static void Cancel(void) {
  void* result = NULL;
  pthread_t thread = Start(WaitForever);
  sem_wait(&semaphore);
  pthread_cancel(thread);
  SHOW(pthread_join(thread, &result) + (result == PTHREAD_CANCELED));
  pthread_mutex_lock(&mutex);
  thread = Start(LockWhileCancelled);
  sem_wait(&semaphore);
  usleep(10 * kPauseUs);
  pthread_mutex_unlock(&mutex);
  SHOW(pthread_join(thread, &result) + (result == PTHREAD_CANCELED));
  SHOW(sem_trywait(&semaphore));
}

static void Fork(void) {
  int status = 0;
  fflush(stdout);
  // The child's first call, in which it connects, is a lock.
  if (fork() == 0) {
    const struct timespec deadline = Soon(CLOCK_REALTIME);
    pthread_mutex_lock(&mutex);
    SHOW(pthread_mutex_timedlock(&mutex, &deadline));
    SHOW(dup(0));
    exit(3);
  }
  SHOW((wait(&status) > 0) + status);
  if (vfork() == 0) _exit(poll(NULL, 0, 5) + 4);  // NOLINT(clang-analyzer-*): vfork is the subject
  SHOW((wait(&status) > 0) + status);
  SHOW(usleep(kPauseUs));
}

static void* Contend(void* unused) {
  sem_post(&semaphore);
  pthread_mutex_lock(&mutex);
  sem_post(&semaphore);
  pthread_rwlock_rdlock(&rwlock);
  return unused;
}

static void Locks(void) {
  for (int i = 0; i < 1000; ++i) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    pthread_rwlock_rdlock(&rwlock);
    pthread_rwlock_unlock(&rwlock);
  }
  pthread_mutex_lock(&mutex);
  pthread_rwlock_wrlock(&rwlock);
  const pthread_t thread = Start(Contend);
  sem_wait(&semaphore);
  usleep(5 * kPauseUs);
  pthread_mutex_unlock(&mutex);
  sem_wait(&semaphore);
  usleep(5 * kPauseUs);
  pthread_rwlock_unlock(&rwlock);
  SHOW(pthread_join(thread, NULL));
}

static void Loader(void) {
  SHOW(dlopen("/no/such/library", RTLD_NOW));
  SHOW(select(0, NULL, NULL, NULL, &(struct timeval){0, kPauseUs}));
  printf("%s\n", dlerror());
}

// ---- Stacks. The sums keep the compiler from turning calls into jumps.

NAMED int Descend(int depth) {
  volatile char bulk[1000] = {1};
  return (depth > 1 ? Descend(depth - 1) : usleep(2000)) + bulk[depth];
}
NAMED int Left(void) { return Descend(60) + 1; }
NAMED int Right(void) { return Descend(30) + 2; }

NAMED void* Alternate(void* unused) {
  for (int i = 0; i < 3; ++i) SHOW(Left() + Right());
  return unused;
}

NAMED void InCoroutine(void) { SHOW(poll(NULL, 0, 2)); }

static void Stacks(void) {
  Alternate(NULL);
  pthread_join(Start(Alternate), NULL);
  // A stack of the program's own making, below a page that cannot be read.
  enum { kBytes = 64 << 10 };
  char* stack = mmap(NULL, 2UL * kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(stack, kBytes, PROT_READ | PROT_WRITE);
  static ucontext_t caller, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = kBytes};
  coroutine.uc_link = &caller;
  makecontext(&coroutine, InCoroutine, 0);
  swapcontext(&caller, &coroutine);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kCases[] = {{"results", Results}, {"signals", Signals}, {"cancel", Cancel}, {"fork", Fork},
                {"locks", Locks},     {"loader", Loader},   {"stacks", Stacks}};
  printf("errno at the start: %d\n", errno);
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || sem_init(&semaphore, 0, 0) != 0) return 1;
  for (size_t i = 0; argc == 2 && i < sizeof kCases / sizeof *kCases; ++i) {
    if (strcmp(argv[1], kCases[i].name) != 0) continue;
    kCases[i].run();
    return 0;
  }
  return 2;
}
