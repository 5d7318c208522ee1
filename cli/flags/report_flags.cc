#include "cli/commands/commands.h"
#include "cli/commands/export.h"
#include "cli/commands/flame.h"
#include "cli/commands/kernels.h"
#include "cli/commands/memory.h"
#include "cli/commands/sql.h"
#include "cli/commands/top.h"
#include "cli/flags/flags.h"

namespace warpline::cli {
namespace {

CLI::App* WithReport(CLI::App* command, std::string& report) {
  command->add_option("REPORT", report, "An id, a name, 'latest' or a file")->required();
  return command;
}

void AddReportFilters(CLI::App* c, ListOptions& list) {
  c->add_option("--host", list.host, "Only those recorded on this host");
  c->add_option("--gpu", list.gpu, "Only those that used a GPU of exactly this name");
  c->add_option("--user", list.user, "Only those that this person ran or imported");
  Repeatable(c, "--tag", list.tags, "Only those with this tag")->type_name("KEY=VALUE");
  c->add_option("--since", list.since, "The first day")->type_name("YYYY-MM-DD");
  c->add_option("--until", list.until, "The last day")->type_name("YYYY-MM-DD");
}

void AddList(Parser& parser) {
  auto& list = parser.Keep<ListOptions>();
  CLI::App* c =
      parser.WithFormat(parser.Command("list", "List or search reports, newest first",
                                       [&] { return ListReports(list, parser.format()); }));
  c->add_option("WORDS", list.words, "Parts of a name, a command, a tag or a kernel's name");
  AddReportFilters(c, list);
  c->add_option("-n,--limit", list.limit, "At most this many");
}

void AddTop(Parser& parser) {
  auto& o = parser.Keep<TopOptions>();
  CLI::App* c = parser.WithFormat(
      parser.Command("top", "Rank the kernels or findings of many reports by their time",
                     [&] { return ShowTop(o, parser.format()); }));
  Choice(c, "SUBJECT", o.subject, "Kernels by their GPU time, or findings by their savings",
         {"kernels", "findings"});
  c->add_option("--by", o.by, "A ranking for each of these; tag:KEY for each value of one tag")
      ->type_name("host|week|tag");
  AddReportFilters(c, o.chosen);
  c->add_option("-n,--limit", o.chosen.limit, "At most this many rows of each ranking");
  c->add_option("--groups", o.groups, "At most this many rankings")->type_name("N");
}

void AddShowOpenDelete(Parser& parser) {
  auto& opened = parser.Keep<OpenOptions>();
  auto& name = parser.Keep<std::string>();
  auto& names = parser.Keep<std::vector<std::string>>();
  WithReport(parser.WithFormat(parser.Command("show", "Print a report's summary",
                                              [&] { return Show(name, parser.format()); })),
             name);
  CLI::App* open = WithReport(
      parser.Command("open", "Show a report in the browser", [&] { return Open(opened); }),
      opened.report);
  open->add_option("--port", opened.port, "The port, if a server has to be started (default: any)");
  open->add_flag("--no-browser", opened.no_browser, "Only print the link");
  parser.Command("delete", "Delete stored reports", [&] { return Delete(names); })
      ->add_option("REPORT", names, "Ids, names or 'latest'")
      ->required();
}

void AddRelabelCommands(Parser& parser) {
  auto& relabel = parser.Keep<RelabelOptions>();
  const auto add = [&](const char* name, const char* help) {
    CLI::App* command = parser.Command(name, help, [&] { return Relabel(relabel); });
    command->add_option("REPORT", relabel.report, "An id, a name or 'latest'")->required();
    return command;
  };
  add("rename", "Rename a stored report")
      ->add_option("NAME", relabel.name, "Its new name")
      ->required();
  CLI::App* tag = add("tag", "Set and remove a stored report's tags");
  tag->add_option("TAGS", relabel.tags, "Tags to set")->type_name("KEY=VALUE");
  Repeatable(tag, "--remove", relabel.removed_tags, "A tag to remove")->type_name("KEY");

  auto& reports = parser.Keep<std::vector<std::string>>();
  for (CLI::App* command : {parser.Command("pin", "Keep stored reports past the server's retention",
                                           [&] { return Pin(reports, true); }),
                            parser.Command("unpin", "Let retention delete them again",
                                           [&] { return Pin(reports, false); })}) {
    command->add_option("REPORT", reports, "Ids, names or 'latest'")->required();
  }
}

void AddEventFilters(CLI::App* c, StatsOptions& o) {
  c->add_option("--time,--filter-time", o.time, "Only this part of the run, such as 2s/2.5s")
      ->type_name("START/END");
  c->add_option("--range,--filter-nvtx", o.range, "Only these NVTX ranges and what they launched")
      ->type_name("NAME");
  c->add_option("--pid", o.pids, "Only these processes")->allow_extra_args(false)->delimiter(',');
  Repeatable(c, "--gpu", o.gpus, "Only these GPUs: a number, a UUID, HOST:NUMBER, HOST:* or rankN")
      ->delimiter(',');
  c->add_option("-n,--limit", o.limit, "At most this many rows of each table");
}

void AddStats(Parser& parser) {
  auto& o = parser.Keep<StatsOptions>();
  CLI::App* c =
      WithReport(parser.WithFormat(parser.Command("stats", "Print a report's statistics tables",
                                                  [&] { return Stats(o, parser.format()); })),
                 o.report);
  Repeatable(
      c, "-r,--report", o.tables,
      "cuda_gpu_kern_sum, cuda_gpu_mem_time_sum, cuda_gpu_mem_size_sum, cuda_api_sum, "
      "cuda_gpu_sum, cuda_kern_exec_sum, cuda_gpu_trace, cuda_api_trace, nvtx_sum, "
      "nvtx_gpu_proj_sum, nvtx_kern_sum, operator_sum, function_sum, osrt_sum, cpu_thread_sum, "
      "cpu_counter_sum, nccl_sum, nccl_rank_sum, gpu_metric_sum, frame_sum, frame_trace, "
      "gpu_pass_sum, gpu_pipeline_sum, gpu_label_sum, pipeline_create_sum, pipeline_state, "
      "shader_stats, um_total_sum, um_sum")
      ->delimiter(',');
  AddEventFilters(c, o);
}

void AddDiagnose(Parser& parser) {
  auto& diagnose = parser.Keep<DiagnoseOptions>();
  CLI::App* c = parser.WithFormat(
      parser.Command("diagnose", "Say why a program is slow, and what a fix would save",
                     [&] { return Diagnose(diagnose, parser.format()); }));
  WithReport(c, diagnose.report)
      ->add_option("--range", diagnose.range, "Judge these NVTX ranges, not the steady state")
      ->type_name("NAME");
  c->add_option(
      "--gpu", diagnose.gpu,
      "Judge this GPU: a number, a UUID, HOST:NUMBER or rankN (default: the one that waits most)");
}

void AddKernels(Parser& parser) {
  auto& o = parser.Keep<KernelsOptions>();
  CLI::App* c =
      parser.WithFormat(parser.Command("kernels", "Say what limits each kernel, and where",
                                       [&] { return Kernels(o, parser.format()); }));
  WithReport(c, o.report)
      ->add_option("-k,--kernel-name", o.pattern, "Show all about the kernels whose names match")
      ->type_name("REGEX");
  c->add_option("--baseline", o.baseline, "Compare with this report's kernels")
      ->type_name("REPORT");
  c->add_option("--launch", o.launch, "This measured launch, from 0 (default: the median)")
      ->type_name("N");
  const auto& sections = KernelParts::kSections;
  Repeatable(c, "--section", o.parts.sections, "Only these sections")
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector<std::string>(sections.begin(), sections.end())));
  c->add_option("--source-root", o.source_root, "Look here for sources that the report lacks")
      ->type_name("DIR");
  c->add_flag("--sass", o.parts.sass, "List the instructions with their samples");
  c->add_flag("--explain", o.parts.explain, "Define each figure");
  c->add_flag("--all", o.all, "Leave no kernel out");
}

void AddFlame(Parser& parser) {
  auto& o = parser.Keep<FlameOptions>();
  CLI::App* c = parser.WithFormat(parser.Command("flame", "Say where the CPU's time went",
                                                 [&] { return Flame(o, parser.format()); }));
  WithReport(c, o.chosen.report)
      ->add_option("--baseline", o.baseline, "Compare with this report")
      ->type_name("REPORT");
  c->add_flag("--gpu-idle", o.gpu_idle, "Only while no GPU worked");
  c->add_flag("--blocked", o.blocked, "The time that threads were blocked, not running");
  c->add_flag("--wall", o.wall, "Running and blocked time together")->excludes("--blocked");
  c->add_flag("--python", o.python, "Leave out the native frames of Python's stacks");
  c->add_flag("--lines", o.lines, "Tell a function's lines apart");
  c->add_flag("--threads", o.by_thread, "Tell processes and threads apart");
  c->add_flag("--top-down", o.top_down, "Only the tree, from callers to callees");
  c->add_flag("--bottom-up", o.bottom_up, "Only the tree, from callees to callers")
      ->excludes("--top-down");
  c->add_option("--search", o.search, "Only stacks with this in a name, file or module");
  c->add_flag("--folded", o.folded, "Print folded stacks, for other tools")->excludes("--format");
  c->add_option("--tid", o.threads, "Only these threads")->allow_extra_args(false)->delimiter(',');
  AddEventFilters(c, o.chosen);
}

void AddMemory(Parser& parser) {
  auto& o = parser.Keep<MemoryOptions>();
  CLI::App* c = parser.WithFormat(
      parser.Command("memory", "Say what filled the GPU's memory, what leaks and what migrates",
                     [&] { return ShowMemory(o, parser.format()); }));
  WithReport(c, o.report)
      ->add_option("--gpu", o.gpu,
                   "A number, a UUID or HOST:NUMBER (default: one that failed, else the fullest)");
  Choice(c, "--class", o.memory_class, "Which memory (default: tensors if recorded, else device)",
         {"device", "tensors", "managed", "pinned"});
  c->add_option("--at", o.at, "List what was alive at the peak, the end, or a time such as 2.5s")
      ->type_name("peak|end|TIME");
  Choice(c, "--by", o.grouping, "Group allocations by this (default: the first that was recorded)",
         {"stack", "range", "size"});
  c->add_flag("--stacks", o.parts.stacks, "Print each site's whole stack");
  c->add_option("--time", o.time, "Chart only this part of the run, such as 2s/2.5s")
      ->type_name("START/END");
  const auto& sections = MemoryParts::kSections;
  Repeatable(c, "--section", o.parts.sections, "Only these sections (default in CSV: alive)")
      ->delimiter(',')
      ->check(CLI::IsMember(std::vector<std::string>(sections.begin(), sections.end())));
  c->add_option("-n,--limit", o.limit, "At most this many rows of each list; 0 means 1,000")
      ->type_name("N")
      ->check(CLI::Range(uint32_t{0}, kMostMemoryRows).description(""));
}

void AddSql(Parser& parser) {
  auto& o = parser.Keep<SqlOptions>();
  CLI::App* c = parser.WithFormat(parser.Command("sql", "Query a report's events in SQLite's SQL",
                                                 [&] { return Sql(o, parser.format()); }));
  c->add_option("REPORT", o.report, "An id, a name, 'latest' or a file");
  CLI::Option* query = c->add_option("QUERY", o.query, "One SELECT; - or none reads stdin");
  CLI::Option* file =
      c->add_option("--file", o.file, "Read the query from this file")->type_name("FILE");
  file->excludes(query);
  Repeatable(c, "-p,--param", o.parameters, "The next ?: a number, null, text or 'text'")
      ->type_name("VALUE");
  c->add_option("-n,--limit", o.limit, "At most this many rows");
  c->add_flag("--tables", o.tables, "List the tables")->excludes(query, file);
  c->add_option("--describe", o.described, "List a table's columns")
      ->type_name("TABLE")
      ->excludes(query, file);
}

void AddDiff(Parser& parser) {
  auto& diff = parser.Keep<DiffOptions>();
  CLI::App* c = parser.WithFormat(parser.Command("diff", "Rank what changed between two reports",
                                                 [&] { return Diff(diff, parser.format()); }));
  c->add_option("BASE", diff.base, "A report, or tag:KEY=VALUE for several runs")->required();
  c->add_option("NEW", diff.next, "The same")->required();
  c->add_option("--range", diff.range, "Take this NVTX range as the step")->type_name("NAME");
  c->add_option("-n,--limit", diff.limit, "At most this many rows of each kind; 0 means all");
  c->add_flag("--memory", diff.memory, "Only the peaks of memory, and the sites that changed them");
}

void AddCheck(Parser& parser) {
  auto& o = parser.Keep<CheckOptions>();
  CLI::App* c = parser.Command("check", "Exit with 3 if a program got slower or needs more memory",
                               [&] { return Check(o); });
  c->add_option("NEW", o.next, "Reports of the same program, or tag:KEY=VALUE")->required();
  c->add_option("--baseline", o.baseline, "Reports to compare with, or tag:KEY=VALUE")
      ->type_name("BASE");
  c->add_option("--budget", o.budget, "A JSON file of limits")->type_name("FILE");
  c->add_option("--max-slowdown", o.max_slowdown, "What may be added to the baseline")
      ->type_name("PERCENT")
      ->capture_default_str();
  c->add_option("--max-memory-growth", o.max_memory_growth,
                "What may be added to the baseline's peaks; 5% if all runs traced memory")
      ->type_name("PERCENT");
  c->add_option("--max-memory", o.max_memory, "The most on any one GPU, such as 40GiB")
      ->type_name("SIZE");
  c->add_option("--range", o.range, "Take this NVTX range as the step")->type_name("NAME");
  c->add_flag("--strict", o.strict, "Exit with 1 if a gate is inconclusive");
  Choice(c, "--format", o.format, "How to print the result",
         {"table", "csv", "json", "markdown", "junit"});
  c->add_option("--markdown", o.markdown, "Also write the result as Markdown")->type_name("FILE");
  c->add_option("--junit", o.junit, "Also write the result as JUnit XML")->type_name("FILE");
}

void AddFileCommands(Parser& parser) {
  auto& imported = parser.Keep<ImportOptions>();
  auto& exported = parser.Keep<ExportOptions>();
  CLI::App* in = parser.WithFormat(parser.Command(
      "import", "Store report files", [&] { return Import(imported, parser.format()); }));
  in->footer(
      "Files are recognised by their contents, and may be compressed with gzip or zstd:\n"
      "  NVIDIA  Nsight Systems (SQLite, stats CSV), Nsight Compute (CSV), Nsight Graphics\n"
      "          (GPU Trace tables), nvprof and Visual Profiler (database, CSV)\n"
      "  AMD     rocprof and rocprofv3 (JSON, CSV, database), rpd, OmniTrace, rocprof-sys\n"
      "  Intel   unitrace, VTune (CSV), Advisor (CSV), PresentMon\n"
      "  Others  PyTorch, JAX and TensorFlow (XPlane), PAPI, any Chrome JSON or Perfetto trace");
  in->add_option("FILE", imported.files,
                 "Warpline reports, other profilers' files, or directories of them")
      ->required();
  in->add_option("--name", imported.name, "The report's name (default: the one in the file)");
  Repeatable(in, "--tag", imported.tags, "Tag the report")->type_name("KEY=VALUE");
  CLI::Option* merge = in->add_flag(
      "--merge", imported.merge,
      "Make one report of a job's ranks or a run's files: files, directories or stored reports");
  in->add_option("-o,--output", imported.output, "Also save the merged report as a file")
      ->type_name("FILE")
      ->needs(merge);
  in->add_flag("-f,--force-overwrite", imported.force_overwrite, "Replace that file if it exists");

  CLI::App* out =
      WithReport(parser.Command("export", "Save a report as a file, for Warpline or another viewer",
                                [&] { return Export(exported); }),
                 exported.report);
  Choice(out, "--to", exported.format, "The file's format (default: by its name, else wlr)",
         ExportFormats());
  out->add_option("-o,--output", exported.output, "The file, or - for standard output")->required();
  out->add_flag("-f,--force-overwrite", exported.force_overwrite, "Replace it if it exists");
}

}  // namespace

void AddReportCommands(Parser& parser) {
  AddList(parser);
  AddShowOpenDelete(parser);
  AddRelabelCommands(parser);
  AddStats(parser);
  AddDiagnose(parser);
  AddKernels(parser);
  AddFlame(parser);
  AddMemory(parser);
  AddSql(parser);
  AddDiff(parser);
  AddCheck(parser);
  AddTop(parser);
  AddFileCommands(parser);
}

}  // namespace warpline::cli
