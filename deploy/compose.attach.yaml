# Lets the agent record this machine's running processes, which amounts to root on it:
#   WARPLINE_ALLOW_ATTACH=1000 docker compose -f deploy/compose.yaml -f deploy/compose.attach.yaml up -d
services:
  agent:
    pid: host
    user: "0"
    cap_add: [SYS_PTRACE, DAC_OVERRIDE, PERFMON, SETUID, SETGID, KILL, CHOWN]
    # Docker's profile lets a container trace only other containers.
    security_opt: ["apparmor=unconfined"]
    environment:
      WARPLINE_ALLOW_ATTACH: ${WARPLINE_ALLOW_ATTACH:?name the uids whose processes may be recorded}
      WARPLINE_RUN_AS: "7460"
