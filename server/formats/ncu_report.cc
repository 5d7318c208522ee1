// Nsight Compute's own .ncu-rep files. Warpline does not read them, so the user is told how to
// export one.
#include "server/formats/convert.h"
#include "server/formats/importer.h"

namespace warpline::server {
namespace {

bool IsNcuReport(const ImportSource& source) {
  return source.input->head().starts_with(std::string_view("NVR\0", 4));
}

Status RefuseNcuReport(const ImportSource& source, ReportBuilder*) {
  const std::string name = source.file_name.empty() ? "report" : ReportNameOf(source.file_name);
  const bool keeps_name = !source.input->compressed() && !source.file_name.empty();
  const std::string output = ShellQuoted(name + ".csv");
  // The shell would empty a report that is already called so.
  const bool clashes = keeps_name && Lowercase(source.file_name).ends_with(".csv");
  return Error(Code::kInvalidArgument,
               "the file is Nsight Compute's own report; {}run `ncu --import {} --csv --page raw > "
               "{}`, and give Warpline {}",
               source.input->compressed() ? "unpack it, "
               : clashes                  ? "rename it, "
                                          : "",
               ShellQuoted(keeps_name && !clashes ? source.file_name : name + ".ncu-rep"), output,
               output);
}

}  // namespace

const Importer kNcuReportImporter = {nullptr, IsNcuReport, RefuseNcuReport};

}  // namespace warpline::server
