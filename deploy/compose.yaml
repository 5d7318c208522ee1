# A server and an agent on one machine:
#   docker compose -f deploy/compose.yaml up -d --build
# docs/deployment.md describes the WARPLINE_ variables that this file reads.
name: warpline

x-confined: &confined
  read_only: true
  tmpfs: ["/tmp:exec"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *confined
    image: warpline-server
    build: {context: .., dockerfile: deploy/images/Dockerfile, target: server}
    command:
      - --data=/var/lib/warpline
      - --listen=0.0.0.0:${WARPLINE_PORT:-7460}
      - --url=${WARPLINE_URL:-https://127.0.0.1:${WARPLINE_PORT:-7460}}
    ports: ["${WARPLINE_BIND:-127.0.0.1}:${WARPLINE_PORT:-7460}:${WARPLINE_PORT:-7460}"]
    volumes: ["data:/var/lib/warpline"]
    stop_grace_period: 30s
    restart: unless-stopped

  # Makes the agent's token once, so that the agent never sees the server's volume.
  invite:
    <<: *confined
    image: warpline-server
    pull_policy: never
    depends_on: [server]
    environment:
      SERVER: https://server:${WARPLINE_PORT:-7460}
      NAME: ${WARPLINE_HOST_NAME:-gpu}
    entrypoint: [sh, -ec]
    command:
      - |
        token=/var/lib/warpline-agent/token
        [ ! -s "$$token" ] || exit 0
        tries=0
        until warpline login "$$SERVER" --token-file /var/lib/warpline/admin.token; do
          [ $$((tries += 1)) -lt 60 ] || exit 1
          sleep 1
        done
        invitation=$$(warpline hosts add "$$NAME")
        invitation=$${invitation%% *}
        umask 077
        echo "$${invitation#WARPLINE_TOKEN=}" >"$$token"
    volumes: ["data:/var/lib/warpline:ro", "agent:/var/lib/warpline-agent"]

  agent:
    <<: *confined
    image: warpline-agent
    build: {context: .., dockerfile: deploy/images/Dockerfile, target: agent}
    depends_on:
      invite: {condition: service_completed_successfully}
    command:
      - --server=https://server:${WARPLINE_PORT:-7460}
      - --token-file=/var/lib/warpline-agent/token
      - --spool=/var/lib/warpline-agent/spool
      - --allow=${WARPLINE_ALLOW:-/usr/local/lib/warpline/examples/*}
      # Sent files lie in /tmp, which is mounted executable for them.
      - --allow-send=${WARPLINE_ALLOW_SEND:-false}
      - --max-send=${WARPLINE_MAX_SEND:-1GiB}
      - --gpu-history=${WARPLINE_GPU_HISTORY:-0}
    environment:
      WARPLINE_LABEL: ${WARPLINE_LABEL:-}
    volumes: ["agent:/var/lib/warpline-agent"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
    init: true
    stop_grace_period: 45s
    restart: unless-stopped

volumes:
  data:
  agent:
