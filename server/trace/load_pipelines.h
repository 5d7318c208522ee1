#pragma once

#include "server/trace/trace.h"

namespace warpline::server {

// Takes the pipelines and shaders of one chunk, and counts as lost those that no reply could hold.
void AddPipelines(const v1::Metadata& metadata, Trace* trace);

// A program names a pipeline after it has created it, so a compilation gets its name last.
void NameCompilations(Trace* trace);

}  // namespace warpline::server
