// Nsight Systems' own .nsys-rep and .qdrep files. The format is closed, so the user is told how to
// export one.
#include <algorithm>
#include <cctype>

#include "server/formats/convert.h"
#include "server/formats/importer.h"

namespace warpline::server {
namespace {

bool IsNsysReport(const ImportSource& source) {
  const std::string_view head = source.input->head();
  if (head.starts_with("NVIDIA Tegra Profiler Report")) return true;
  // Nothing promises that every version begins so.
  const bool is_binary = head.find('\0') != std::string_view::npos;
  return is_binary &&
         (source.file_name.ends_with(".nsys-rep") || source.file_name.ends_with(".qdrep"));
}

Status RefuseNsysReport(const ImportSource& source, ReportBuilder*) {
  const std::string file = source.file_name.empty() ? "report.nsys-rep" : source.file_name;
  const std::string output = ShellQuoted(ReportNameOf(file) + ".sqlite");
  return Error(Code::kInvalidArgument,
               "only Nsight Systems can read its own reports; {}run `nsys export --type sqlite "
               "--output {} {}`, and give Warpline {}",
               source.input->compressed() ? "unpack this one, " : "", output,
               ShellQuoted(source.input->compressed() ? ReportNameOf(file) + ".nsys-rep" : file),
               output);
}

}  // namespace

const Importer kNsysReportImporter = {nullptr, IsNsysReport, RefuseNsysReport};

}  // namespace warpline::server
