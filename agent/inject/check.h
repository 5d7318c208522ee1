#pragma once

#include <vector>

#include "agent/cpu/native/maps.h"
#include "agent/inject/target.h"

namespace warpline::agent {

// CheckInjectable, for a process that has been read.
Status CheckTarget(const InjectionTarget& target);

// The code of glibc's libc and of its loader, or null. Where dlmopen has made several, the one
// that was mapped first.
const MapsEntry* FindLibcCode(const std::vector<MapsEntry>& maps);
const MapsEntry* FindLoaderCode(const std::vector<MapsEntry>& maps);

// Whether `path` is the library `stem`, as in /lib/STEM.so.6 or /lib/STEM-2.28.so.
bool IsLibrary(std::string_view path, std::string_view stem);
bool IsLoader(std::string_view path);

}  // namespace warpline::agent
