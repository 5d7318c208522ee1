#include "cli/commands/commands.h"
#include "cli/commands/env.h"
#include "cli/commands/history.h"
#include "cli/commands/processes.h"
#include "cli/flags/flags.h"
#include "common/history_limits.h"
#include "common/text.h"

namespace warpline::cli {
namespace {

void AddPsCommand(Parser& parser) {
  auto& options = parser.Keep<ProcessOptions>();
  CLI::App* ps =
      parser.WithFormat(parser.Command("ps", "List GPU processes, and whether each can be recorded",
                                       [&] { return ListProcesses(options, parser.format()); }));
  ps->add_option("--host", options.host, "Only on these hosts: A,B (default: all that are online)");
  Repeatable(ps, "-l,--selector", options.selector, "Only on hosts with this label")
      ->delimiter(',')
      ->type_name("KEY=VALUE");
  ps->add_option("--pod", options.pod, "Only of this pod")->type_name("NAMESPACE/NAME");
  ps->add_option("--job", options.job, "Only of this Slurm job")->type_name("ID");
}

void AddRunCommands(Parser& parser) {
  auto& name = parser.Keep<std::string>();
  auto& limit = parser.Keep<size_t>();
  auto& force = parser.Keep<bool>();
  parser
      .WithFormat(parser.Command("runs", "List runs, newest first",
                                 [&] { return ListRuns(limit, parser.format()); }))
      ->add_option("-n,--limit", limit, "At most this many");
  CLI::App* cancel = parser.Command("cancel", "End a run's programs, and keep its report so far",
                                    [&] { return Cancel(name, force); });
  cancel->add_option("RUN", name, "The run's id")->required();
  cancel->add_flag("--force", force, "Kill at once; if the host is offline, give the run up");
}

void AddHostCommands(Parser& parser) {
  auto& checked = parser.Keep<DoctorOptions>();
  auto& name = parser.Keep<std::string>();
  auto& selector = parser.Keep<std::vector<std::string>>();
  CLI::App* hosts = parser.WithFormat(parser.Command(
      "hosts", "List GPU hosts", [&] { return ListHosts(selector, parser.format()); }));
  Repeatable(hosts, "-l,--selector", selector, "Only hosts with this label")
      ->delimiter(',')
      ->type_name("KEY=VALUE");
  auto& invitation = parser.Keep<HostInvitation>();
  CLI::App* add = parser.Command(hosts, "add", "Print the command that joins a host",
                                 [&] { return AddHost(invitation); });
  add->add_option("NAME", invitation.name, "What --host will call it")->required();
  add->add_flag("--many", invitation.many,
                "Let any number of new hosts join under their own names; NAME labels the token");
  add->add_option("--expires", invitation.lifetime,
                  "How long the token lasts unused (default: 90d)")
      ->type_name("TIME");
  parser
      .Command(hosts, "remove", "Revoke a host's tokens and forget it; its reports stay",
               [&] { return RemoveHost(name); })
      ->add_option("NAME", name, "The host")
      ->required();

  CLI::App* doctor =
      parser.WithFormat(parser.Command("doctor", "Check what a host permits, and say how to fix it",
                                       [&] { return Doctor(checked, parser.format()); }));
  CLI::Option* host =
      doctor->add_option("--host", checked.host, "The host (default: this machine)");
  doctor->add_option("--root", checked.root, "Judge from DIR/proc alone")
      ->type_name("DIR")
      ->excludes(host);
}

void AddEnvCommand(Parser& parser) {
  auto& o = parser.Keep<EnvOptions>();
  CLI::App* c = parser.WithFormat(
      parser.Command("env", "Print the variables that make a program ready to be recorded later",
                     [&] { return PrintEnv(o, parser.format()); }));
  c->add_flag("--plain", o.plain, "Only NAME=VALUE, for `env` or Docker's --env-file");
  c->add_option("--directory", o.directory,
                "Where the program sees the collector, such as a container's mount of --share")
      ->type_name("DIR");
}

void AddMetricsCommand(Parser& parser) {
  auto& o = parser.Keep<MetricsOptions>();
  CLI::App* c = parser.WithFormat(parser.Command("metrics", "List and search a GPU's metrics",
                                                 [&] { return ListMetrics(o, parser.format()); }));
  c->add_option("WORDS", o.words,
                "Each must occur in the name or description; a whole name also gets its suffixes");
  c->add_option("--host", o.host, "The host (default: this machine, or the server's only host)");
  c->add_option("--gpu", o.gpu, "Its number or UUID, as `doctor` shows them (default: the first)");
  c->add_option("--set", o.set, "Only what `profile --set` measures: basic, full or roofline");
  c->add_option("-n,--limit", o.limit, "At most this many");
}

void AddHistoryCommand(Parser& parser) {
  auto& o = parser.Keep<HistoryOptions>();
  CLI::App* c =
      parser.WithFormat(parser.Command("history", "Show what a host's GPUs have been doing",
                                       [&] { return ShowHistory(o, parser.format()); }));
  c->add_option("--host", o.host, "The host (default: the server's only host)");
  c->add_option("--since", o.since, "How far back, such as 10m (default: all that is kept)")
      ->type_name("TIME");
  c->add_option(
       "--points", o.points,
       Format("At most this many in a series of CSV or JSON (default: {})", kDefaultHistoryPoints))
      ->type_name("N")
      ->check(CLI::Range(uint32_t{1}, kMaxHistoryPoints).description(""));
}

void AddServerCommands(Parser& parser) {
  auto& served = parser.Keep<UpOptions>();
  auto& chosen = parser.Keep<LoginOptions>();
  CLI::App* up =
      parser.Command("up", "Run a server and an agent on this machine", [&] { return Up(served); });
  up->add_option("--listen", served.listen,
                 "HOST[:PORT]; 0.0.0.0 admits other machines, over TLS (default: 127.0.0.1:7460)");
  up->add_option("--url", served.url, "The address that other machines use, if it differs");
  up->add_option("--gpu-history", served.gpu_history,
                 "Sample the GPUs all the time, and keep this much, such as 24h (default: none)")
      ->type_name("TIME")
      ->envname("WARPLINE_GPU_HISTORY");

  CLI::App* login = parser.Command("login", "Choose a server", [&] { return Login(chosen); });
  login->add_option("URL", chosen.url, "Its address, or a link that signs in")->required();
  login->add_option("--token", chosen.token,
                    "The token (default: from the link, WARPLINE_TOKEN or stdin)");
  login->add_option("--token-file", chosen.token_file, "A file that holds the token");
  login
      ->add_option("--ca-file", chosen.ca_file,
                   "The authority that signed the server's certificate")
      ->type_name("FILE");
  CLI::Option* certificate = login
                                 ->add_option("--cert-file", chosen.cert_file,
                                              "A certificate, for a server that asks for one")
                                 ->type_name("FILE");
  CLI::Option* key = login->add_option("--key-file", chosen.key_file, "Its key")->type_name("FILE");
  certificate->needs(key);
  key->needs(certificate);
  parser.WithFormat(parser.Command("whoami", "Say who the token belongs to, and what it covers",
                                   [&] { return WhoAmI(parser.format()); }));
  parser.Command("logout", "Forget the chosen server", Logout);
}

void AddUserCommands(Parser& parser) {
  auto& o = parser.Keep<UserInvitation>();
  CLI::App* users = parser.app()
                        .add_subcommand("users", "Let people in, or shut them out")
                        ->require_subcommand(1);
  CLI::App* add = parser.Command(users, "add", "Print the command that signs a person in",
                                 [&] { return AddUser(o); });
  add->add_option("NAME", o.name, "Shown beside their runs")->required();
  CLI::Option* role =
      Choice(add, "--role", o.role, "A viewer only reads; an admin also manages tokens and hosts",
             {"viewer", "operator", "admin"});
  add->add_flag_callback(
         "--admin", [&o] { o.role = "admin"; }, "The same as --role admin")
      ->excludes(role);
  add->add_option("--expires", o.lifetime, "How long the token lasts (default: 90d)")
      ->type_name("TIME");
  Repeatable(add, "--host", o.hosts, "Confine them to these hosts")->delimiter(',');
  Repeatable(add, "--namespace", o.namespaces, "Confine them to these Kubernetes namespaces")
      ->delimiter(',');
  Repeatable(add, "--user", o.users, "Confine them to these people's runs and reports")
      ->delimiter(',');
  parser
      .Command(users, "remove", "Revoke all of a person's tokens and sessions",
               [&] { return RemoveUser(o.name); })
      ->add_option("NAME", o.name, "The person")
      ->required();
}

void AddTokenCommands(Parser& parser) {
  auto& ids = parser.Keep<std::vector<std::string>>();
  CLI::App* tokens = parser.WithFormat(parser.Command("tokens", "List the tokens that are valid",
                                                      [&] { return ListTokens(parser.format()); }));
  parser
      .Command(tokens, "revoke", "End tokens now, with their sessions and connections",
               [&] { return RevokeTokens(ids); })
      ->add_option("ID", ids, "From `warpline tokens`")
      ->required();

  auto& o = parser.Keep<AuditOptions>();
  CLI::App* audit =
      parser.WithFormat(parser.Command("audit", "List who did what and where, newest first",
                                       [&] { return ListAudit(o, parser.format()); }));
  audit->add_option("--user", o.user, "Only what this person did");
  audit->add_option("--host", o.host, "Only what concerns this host");
  audit->add_option("--action", o.action, "Only this action, such as StartRun");
  audit->add_option("--since", o.since, "The first day")->type_name("YYYY-MM-DD");
  audit->add_option("-n,--limit", o.limit, "At most this many");
}

}  // namespace

void AddServiceCommands(Parser& parser) {
  AddPsCommand(parser);
  AddRunCommands(parser);
  AddHostCommands(parser);
  AddEnvCommand(parser);
  AddMetricsCommand(parser);
  AddHistoryCommand(parser);
  AddServerCommands(parser);
  AddUserCommands(parser);
  AddTokenCommands(parser);
}

}  // namespace warpline::cli
