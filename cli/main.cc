// warpline: the command line. This file only turns flags into calls of cli/commands.

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/commands/commands.h"
#include "cli/commands/sides.h"
#include "cli/output/terminal.h"
#include "common/channel.h"
#include "common/process.h"

namespace warpline::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

// What Nsight Systems' --trace takes. A host skips, with a warning, those that it does not trace.
const std::vector<std::string> kTraceParts = {
    "cuda",    "nvtx",   "osrt",   "cublas", "cudnn", "cusolver", "cusparse", "mpi",
    "openacc", "openmp", "opengl", "oshmem", "ucx",   "vulkan",   "nvvideo",  "python-gil"};

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", Version());
    app_.require_subcommand(0, 1);
    app_.footer(
        "REPORT is an id, a name, 'latest' or a file. Without `login` or WARPLINE_SERVER, "
        "commands work on this machine.");
    AddProfile();
    AddList();
    AddReportCommands();
    AddRelabelCommands();
    AddStats();
    AddDiagnose();
    AddDiff();
    AddCheck();
    AddFileCommands();
    AddRunCommands();
    AddHostCommands();
    AddServerCommands();
  }

  Result<int> Run(std::vector<std::string> arguments) {
    if (!arguments.empty() && !arguments.front().starts_with('-') &&
        !IsCommand(arguments.front())) {
      return Status(Code::kInvalidArgument,
                    "there is no command '" + arguments.front() + "'; see `warpline --help`");
    }
    if (!arguments.empty() && arguments.front() == "profile") TakeProgram(&arguments);
    std::reverse(arguments.begin(), arguments.end());
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& help) {
      return app_.exit(help);
    } catch (const CLI::ParseError& error) {
      const auto chosen = app_.get_subcommands();
      return Status(Code::kInvalidArgument,
                    std::string(error.what()) + "; see `warpline " +
                        (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help`");
    }
    if (action_) return action_();
    std::cerr << app_.help();
    return kBadUsage;
  }

 private:
  bool IsCommand(const std::string& name) const {
    return !app_.get_subcommands([&](const CLI::App* one) { return one->check_name(name); })
                .empty();
  }

  template <typename Action>
  CLI::App* Command(CLI::App* parent, const char* name, const char* help, Action action) {
    CLI::App* command = parent->add_subcommand(name, help);
    // An inner command's callback comes first, and wins.
    command->callback([this, action] {
      if (action_) return;
      action_ = [action]() -> Result<int> {
        auto result = action();
        if constexpr (std::is_same_v<decltype(result), Status>) {
          return result.ok() ? Result<int>(0) : result;
        } else {
          return result;
        }
      };
    });
    return command;
  }

  static CLI::Option* Choice(CLI::App* command, const char* name, std::string& value,
                             const char* help, const std::vector<std::string>& choices) {
    return command->add_option(name, value, help)
        ->check(CLI::IsMember(choices))
        ->capture_default_str();
  }

  // Takes one value each time that it is given.
  static CLI::Option* Repeatable(CLI::App* command, const char* name,
                                 std::vector<std::string>& values, const char* help) {
    return command->add_option(name, values, help)->allow_extra_args(false);
  }

  CLI::App* WithFormat(CLI::App* command) {
    Choice(command, "--format", format_, "How to print the result", {"table", "csv", "json"});
    return command;
  }

  CLI::App* WithReport(CLI::App* command, std::string& report) {
    command->add_option("REPORT", report, "An id, a name, 'latest' or a file")->required();
    return command;
  }

  OutputFormat format() const {
    if (format_ == "table") return OutputFormat::kTable;
    return format_ == "csv" ? OutputFormat::kCsv : OutputFormat::kJson;
  }

  void AddProfile() {
    ProfileOptions& o = profile_;
    CLI::App* c = profile_command_ = WithFormat(Command(
        &app_, "profile", "Run a program and record it: profile [OPTIONS] -- PROGRAM [ARGS...]",
        [this] { return Profile(profile_, format()); }));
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
    Choice(c, "-s,--sample", o.sample,
           "CPU sampling; skipped with a warning where it is not offered",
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
  }

  // Everything from `--` or the first word that is no option is the program's, whatever it holds.
  void TakeProgram(std::vector<std::string>* arguments) {
    auto word = arguments->begin() + 1;
    for (; word != arguments->end() && word->starts_with('-') && *word != "--"; ++word) {
      const CLI::Option* option = profile_command_->get_option_no_throw(*word);
      if (option == nullptr || word + 1 == arguments->end()) continue;
      if (option->get_items_expected_min() > 0) {
        ++word;
      } else if ((word[1] == "true" || word[1] == "false") && word + 2 != arguments->end()) {
        // Nsight's users type `--stats true`.
        *word = option->get_name() + "=" + word[1];
        arguments->erase(word + 1);
      }
    }
    profile_.command.assign(word != arguments->end() && *word == "--" ? word + 1 : word,
                            arguments->end());
    arguments->erase(word, arguments->end());
  }

  void AddList() {
    CLI::App* c = WithFormat(Command(&app_, "list", "List or search reports, newest first",
                                     [this] { return ListReports(list_, format()); }));
    c->add_option("WORDS", list_.words, "Parts of a name, a command, a tag or a kernel's name");
    c->add_option("--host", list_.host, "Only those recorded on this host");
    c->add_option("--gpu", list_.gpu, "Only those that used a GPU of exactly this name");
    c->add_option("--user", list_.user, "Only those that this person ran or imported");
    Repeatable(c, "--tag", list_.tags, "Only those with this tag")->type_name("KEY=VALUE");
    c->add_option("--since", list_.since, "The first day")->type_name("YYYY-MM-DD");
    c->add_option("--until", list_.until, "The last day")->type_name("YYYY-MM-DD");
    c->add_option("-n,--limit", list_.limit, "At most this many");
  }

  void AddRelabelCommands() {
    const auto add = [this](const char* name, const char* help) {
      CLI::App* command = Command(&app_, name, help, [this] { return Relabel(relabel_); });
      command->add_option("REPORT", relabel_.report, "An id, a name or 'latest'")->required();
      return command;
    };
    add("rename", "Rename a stored report")
        ->add_option("NAME", relabel_.name, "Its new name")
        ->required();
    CLI::App* tag = add("tag", "Set and remove a stored report's tags");
    tag->add_option("TAGS", relabel_.tags, "Tags to set")->type_name("KEY=VALUE");
    Repeatable(tag, "--remove", relabel_.removed_tags, "A tag to remove")->type_name("KEY");
  }

  void AddReportCommands() {
    WithReport(WithFormat(Command(&app_, "show", "Print a report's summary",
                                  [this] { return Show(name_, format()); })),
               name_);
    CLI::App* open = WithReport(
        Command(&app_, "open", "Show a report in the browser", [this] { return Open(open_); }),
        open_.report);
    open->add_option("--port", open_.port,
                     "The port, if a server has to be started (default: any)");
    open->add_flag("--no-browser", open_.no_browser, "Only print the link");
    Command(&app_, "delete", "Delete stored reports", [this] { return Delete(names_); })
        ->add_option("REPORT", names_, "Ids, names or 'latest'")
        ->required();
  }

  void AddStats() {
    StatsOptions& o = stats_;
    CLI::App* c =
        WithReport(WithFormat(Command(&app_, "stats", "Print a report's statistics tables",
                                      [this] { return Stats(stats_, format()); })),
                   o.report);
    Repeatable(c, "-r,--report", o.tables,
               "cuda_gpu_kern_sum, cuda_gpu_mem_time_sum, cuda_gpu_mem_size_sum, cuda_api_sum, "
               "cuda_gpu_sum, cuda_kern_exec_sum, cuda_gpu_trace, cuda_api_trace, nvtx_sum, "
               "nvtx_gpu_proj_sum, nvtx_kern_sum, operator_sum")
        ->delimiter(',');
    c->add_option("--time,--filter-time", o.time, "Only this part of the run, such as 2s/2.5s")
        ->type_name("START/END");
    c->add_option("--range,--filter-nvtx", o.range, "Only these NVTX ranges and what they launched")
        ->type_name("NAME");
    c->add_option("--pid", o.pids, "Only these processes")->allow_extra_args(false)->delimiter(',');
    Repeatable(c, "--gpu", o.gpus, "Only these GPUs, by number or UUID")->delimiter(',');
    c->add_option("-n,--limit", o.limit, "At most this many rows of each table");
  }

  void AddDiagnose() {
    CLI::App* c = WithFormat(Command(&app_, "diagnose",
                                     "Say why a program is slow, and what a fix would save",
                                     [this] { return Diagnose(diagnose_, format()); }));
    WithReport(c, diagnose_.report)
        ->add_option("--range", diagnose_.range, "Judge these NVTX ranges, not the steady state")
        ->type_name("NAME");
    c->add_option("--gpu", diagnose_.gpu,
                  "Judge this GPU, by number or UUID (default: the one that waits most)");
  }

  void AddDiff() {
    CLI::App* c = WithFormat(Command(&app_, "diff", "Rank what changed between two reports",
                                     [this] { return Diff(diff_, format()); }));
    c->add_option("BASE", diff_.base, "A report, or tag:KEY=VALUE for several runs")->required();
    c->add_option("NEW", diff_.next, "The same")->required();
    c->add_option("--range", diff_.range, "Take this NVTX range as the step")->type_name("NAME");
    c->add_option("-n,--limit", diff_.limit, "At most this many rows of each kind; 0 means all");
  }

  void AddCheck() {
    CheckOptions& o = check_;
    CLI::App* c = Command(&app_, "check", "Exit with 3 if a program got slower: a gate for CI",
                          [this] { return Check(check_); });
    c->add_option("NEW", o.next, "Reports of the same program, or tag:KEY=VALUE")->required();
    c->add_option("--baseline", o.baseline, "Reports to compare with, or tag:KEY=VALUE")
        ->type_name("BASE");
    c->add_option("--budget", o.budget, "A JSON file of limits")->type_name("FILE");
    c->add_option("--max-slowdown", o.max_slowdown, "What may be added to the baseline")
        ->type_name("PERCENT")
        ->capture_default_str();
    c->add_option("--range", o.range, "Take this NVTX range as the step")->type_name("NAME");
    c->add_flag("--strict", o.strict, "Exit with 1 if noise could hide a regression");
    Choice(c, "--format", o.format, "How to print the result",
           {"table", "csv", "json", "markdown", "junit"});
    c->add_option("--markdown", o.markdown, "Also write the result as Markdown")->type_name("FILE");
    c->add_option("--junit", o.junit, "Also write the result as JUnit XML")->type_name("FILE");
  }

  void AddFileCommands() {
    CLI::App* in = WithFormat(Command(&app_, "import", "Store report files",
                                      [this] { return Import(import_, format()); }));
    in->add_option("FILE", import_.files,
                   "Warpline reports, PyTorch traces or Nsight Systems SQLite exports")
        ->required();
    in->add_option("--name", import_.name, "The report's name (default: the one in the file)");
    Repeatable(in, "--tag", import_.tags, "Tag the report")->type_name("KEY=VALUE");

    CLI::App* out = WithReport(
        Command(&app_, "export", "Save a report as a file", [this] { return Export(export_); }),
        export_.report);
    Choice(out, "--to", export_format_, "The file's format", {"wlr"});
    out->add_option("-o,--output", export_.output, "The file")->required();
    out->add_flag("-f,--force-overwrite", export_.force_overwrite, "Replace it if it exists");
  }

  void AddRunCommands() {
    WithFormat(Command(&app_, "runs", "List runs, newest first", [this] {
      return ListRuns(limit_, format());
    }))->add_option("-n,--limit", limit_, "At most this many");
    CLI::App* cancel = Command(&app_, "cancel", "End a run's programs, and keep its report so far",
                               [this] { return Cancel(name_, force_); });
    cancel->add_option("RUN", name_, "The run's id")->required();
    cancel->add_flag("--force", force_, "Kill at once; if the host is offline, give the run up");
  }

  void AddHostCommands() {
    CLI::App* hosts = WithFormat(
        Command(&app_, "hosts", "List GPU hosts", [this] { return ListHosts(format()); }));
    Command(hosts, "add", "Print the command that joins a host", [this] { return AddHost(name_); })
        ->add_option("NAME", name_, "What --host will call it")
        ->required();

    CLI::App* doctor =
        WithFormat(Command(&app_, "doctor", "Check what a host permits, and say how to fix it",
                           [this] { return Doctor(doctor_, format()); }));
    CLI::Option* host =
        doctor->add_option("--host", doctor_.host, "The host (default: this machine)");
    doctor->add_option("--root", doctor_.root, "Judge from DIR/proc alone")
        ->type_name("DIR")
        ->excludes(host);
  }

  void AddServerCommands() {
    CLI::App* up = Command(&app_, "up", "Run a server and an agent on this machine",
                           [this] { return Up(up_); });
    up->add_option(
        "--listen", up_.listen,
        "HOST[:PORT]; 0.0.0.0 admits other machines, over TLS (default: 127.0.0.1:7460)");
    up->add_option("--url", up_.url, "The address that other machines use, if it differs");

    CLI::App* login = Command(&app_, "login", "Choose a server", [this] { return Login(login_); });
    login->add_option("URL", login_.url, "Its address, or a link that signs in")->required();
    login->add_option("--token", login_.token,
                      "The token (default: from the link, WARPLINE_TOKEN or stdin)");
    login->add_option("--token-file", login_.token_file, "A file that holds the token");
    Command(&app_, "logout", "Forget the chosen server", Logout);

    CLI::App* users = app_.add_subcommand("users", "Let people in")->require_subcommand(1);
    CLI::App* add = Command(users, "add", "Print the command that signs a person in",
                            [this] { return AddUser(name_, admin_); });
    add->add_option("NAME", name_, "Shown beside their runs")->required();
    add->add_flag("--admin", admin_, "They may also add hosts and people");
  }

  CLI::App app_{"Profiles GPU programs, on this machine or on remote hosts.", "warpline"};
  CLI::App* profile_command_ = nullptr;
  std::function<Result<int>()> action_;

  std::string format_ = "table";
  std::string export_format_ = "wlr";
  std::string name_;
  std::vector<std::string> names_;
  size_t limit_ = 0;
  bool admin_ = false;
  bool force_ = false;
  ProfileOptions profile_;
  ListOptions list_;
  RelabelOptions relabel_;
  StatsOptions stats_;
  DiagnoseOptions diagnose_;
  DiffOptions diff_;
  CheckOptions check_;
  OpenOptions open_;
  ImportOptions import_;
  ExportOptions export_;
  DoctorOptions doctor_;
  UpOptions up_;
  LoginOptions login_;
};

int Main(std::vector<std::string> arguments) {
  SilenceLibraryLogs();
  const Result<int> status = CommandLine().Run(std::move(arguments));
  if (status.ok()) return *status;
  PrintMessage("warpline: " + status.status().message());
  return status.status().code() == Code::kInvalidArgument ? kBadUsage : kFailed;
}

}  // namespace
}  // namespace warpline::cli

int main(int argc, char** argv) { return warpline::cli::Main({argv + 1, argv + argc}); }
