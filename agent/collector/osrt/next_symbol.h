#pragma once

namespace warpline::collector {

// The default version of the function `name` in the first library after this one that has it, or
// null. Unlike dlsym it takes no lock, allocates nothing and leaves dlerror alone, so it can run
// before any constructor, inside an allocator or dlsym, and in a signal handler.
void* FindNextSymbol(const char* name);

}  // namespace warpline::collector
