// Loads the libpython in its first argument late, and runs it with the others. Built with
// -DVERSION, it only poses as an interpreter of that version.
#include <dlfcn.h>
#include <time.h>

#ifdef VERSION
const unsigned long Py_Version = VERSION;
const char* Py_GetVersion(void) { return ""; }
#endif

void host_work(void) {
  while (clock() < CLOCKS_PER_SEC / 10) {
  }
}

int main(int argc, char** argv) {
  host_work();
  if (argc == 1) return 0;
  int (*run)(int, char**) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL), "Py_BytesMain");
  return run(argc - 2, argv + 2);
}
