// How an agent hands a running process the shared memory of a new session.
//
// A sleeping collector listens on a SOCK_SEQPACKET socket whose file it has deleted but keeps open
// as a path. The agent finds that descriptor by its name and connects through /proc/PID/fd, which
// crosses every namespace, cannot be taken by another process and leaves nothing behind.
//
//   collector: Answer    agent: the memory's descriptor, perhaps that of a libcupti, then hangs up
//
// Any other process gets the same descriptors as the arguments of kAttachEntry.
#pragma once

#include <cstdint>

namespace warpline::wire {

// Makes the collector sleep, unless kSocketVariable names a run.
constexpr const char* kStandbyVariable = "WARPLINE_STANDBY";
// The socket's file name starts with this.
constexpr const char* kStandbyPrefix = ".warpline-standby-";
// int (int memory_fd, int cupti_fd or -1), which returns an Admission.
constexpr const char* kAttachEntry = "WarplineAttach";

// The numbers hold in every version.
enum class Admission : int32_t {
  kAccepted = 0,
  kOtherVersion = 1,
  kOtherUser = 2,
  kBusy = 3,
  // Worth asking again in a moment.
  kEnding = 4,
  // The run that started the program is still recording it.
  kLaunched = 5,
  kNoRoom = 6,
};

struct Answer {
  uint32_t version;
  Admission admission;
};

}  // namespace warpline::wire
