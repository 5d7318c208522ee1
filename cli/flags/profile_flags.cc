#include "cli/commands/commands.h"
#include "cli/commands/sides.h"
#include "cli/flags/flags.h"

namespace warpline::cli {
namespace {

// What Nsight Systems' --trace takes. A host skips, with a warning, those that it does not trace.
const std::vector<std::string> kTraceParts = {
    "cuda",    "nvtx",   "osrt",   "cublas", "cudnn", "cusolver", "cusparse", "mpi",
    "openacc", "openmp", "opengl", "oshmem", "ucx",   "vulkan",   "nvvideo",  "python-gil"};

// Everything from `--` or the first word that is no option is the program's, whatever it holds.
std::vector<std::string> TakeProgram(const CLI::App& command, std::vector<std::string>* arguments) {
  auto word = arguments->begin() + 1;
  for (; word != arguments->end() && word->starts_with('-') && *word != "--"; ++word) {
    const CLI::Option* option = command.get_option_no_throw(*word);
    if (option == nullptr || word + 1 == arguments->end()) continue;
    if (option->get_items_expected_min() > 0) {
      ++word;
    } else if ((word[1] == "true" || word[1] == "false") && word + 2 != arguments->end()) {
      // Nsight's users type `--stats true`.
      *word = option->get_name() + "=" + word[1];
      arguments->erase(word + 1);
    }
  }
  std::vector<std::string> program(word != arguments->end() && *word == "--" ? word + 1 : word,
                                   arguments->end());
  arguments->erase(word, arguments->end());
  return program;
}

}  // namespace

void AddProfileCommand(Parser& parser) {
  auto& o = parser.Keep<ProfileOptions>();
  CLI::App* c = parser.WithFormat(parser.Command(
      "profile", "Run a program and record it: profile [OPTIONS] -- PROGRAM [ARGS...]",
      [&] { return Profile(o, parser.format()); }));
  c->add_option("--host", o.host,
                "Where to run (default: this machine, or the server's only host)");
  c->add_option("--cwd", o.directory,
                "The directory to run in (default: this one, if the host has it)");
  Repeatable(c, "-e,--env,--env-var", o.variables, "Set a variable")->type_name("NAME=VALUE");
  Repeatable(c, "-t,--trace", o.trace, "What to trace: cuda, nvtx (default: both)")
      ->delimiter(',')
      ->check(CLI::IsMember(kTraceParts).description(""));
  Choice(c, "--cuda-api", o.api_calls,
         "Trace the calls that launch, copy, wait and allocate, or all", {"main", "all"});
  Choice(c, "-s,--sample", o.sample, "CPU sampling; skipped with a warning where it is not offered",
         {"none", "cpu", "process-tree"});
  c->add_option("-y,--delay", o.delay, "Start recording after this long, such as 30s")
      ->type_name("TIME");
  c->add_option("-d,--duration", o.duration, "Record for this long")->type_name("TIME");
  Choice(c, "--capture-range", o.capture_range,
         "Record between cudaProfilerStart and cudaProfilerStop", {"none", "cudaProfilerApi"});
  Choice(c, "--kill", o.kill, "End the program when --duration has passed", {"none", "sigterm"});
  Choice(c, "--wait", o.wait, "Wait for all the program's processes, or only for the first",
         {"all", "primary"});
  c->add_option("--name", o.name, "The report's name (default: the program's)");
  Repeatable(c, "--tag", o.tags, "Tag the report")->type_name("KEY=VALUE");
  c->add_option("-o,--output", o.output, "Also save the report as a file")->type_name("FILE");
  c->add_flag("-f,--force-overwrite", o.force_overwrite, "Replace that file if it exists");
  c->add_flag("--stats", o.stats, "Also print the statistics tables");
  c->add_option("--repeat", o.repeat, "Run it this many times, for `check` and `diff`")
      ->type_name("N")
      ->check(CLI::Range(1, kMaxRunsOfSide).description(""));
  parser.BeforeParsing(
      c, [c, &o](std::vector<std::string>* arguments) { o.command = TakeProgram(*c, arguments); });
}

}  // namespace warpline::cli
