// Options that are built in, so that they reach children whose environment is cleared. Each finding
// becomes a file, because a test may never look at the status or output of the process that met it.

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __asan_default_options() {
  return "handle_abort=1:print_suppressions=0:log_path=" WARPLINE_LOG_PATH;
}

extern "C" const char* __ubsan_default_options() {
  return "print_stacktrace=1:log_path=" WARPLINE_LOG_PATH;
}

// c-ares 1.18 loses a string of a few bytes when gRPC resolves a name with it.
extern "C" const char* __lsan_default_suppressions() { return "leak:^ares_strdup$"; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
