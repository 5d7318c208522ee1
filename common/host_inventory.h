// The limits on a host's lists of GPUs and drivers, whose words come from drivers and from agents.
#pragma once

#include "warpline/v1/run.pb.h"

namespace warpline {

// Makes each text in `other_gpus` and `drivers` one printable line, and cuts texts and lists so
// that they fit an agent's message. The last item of a list that was cut counts those left out.
// Doing it twice changes nothing more.
void BoundInventory(v1::HostInfo* info);

}  // namespace warpline
