{{- if .Values.agent.enabled }}
{{- $agent := .Values.agent }}
{{- if not (or .Values.server.enabled (and $agent.serverUrl .Values.tokens.existingSecret)) }}
{{- fail "without the server, give agent.serverUrl and tokens.existingSecret" }}
{{- end }}
{{- $capabilities := list }}
{{- if $agent.counters }}{{ $capabilities = append $capabilities $agent.countersCapability }}{{ end }}
{{- if $agent.cpuSampling }}{{ $capabilities = append $capabilities "PERFMON" }}{{ end }}
{{- if $agent.attach }}{{ $capabilities = append $capabilities "SYS_PTRACE" }}{{ end }}
{{- /* Without it even root cannot look into the /proc of another user's process. */}}
{{- if $agent.allowAttach }}{{ $capabilities = append $capabilities "DAC_OVERRIDE" }}{{ end }}
{{- /* Kubernetes sets no ambient capabilities, so any other user would lose them at exec. */}}
{{- $root := not (empty $capabilities) }}
{{- $user := ternary 0 7460 $root }}
{{- if and $agent.allowAttach (not (and $agent.attach $agent.hostPID)) }}
{{- fail "agent.allowAttach needs agent.attach=true and agent.hostPID=true" }}
{{- else if and $root $agent.allow (not $agent.runAs) }}
{{- fail "counters, cpuSampling and attach make the agent root, so agent.allow needs agent.runAs=root" }}
{{- else if and $agent.runAs (not $root) }}
{{- fail "agent.runAs=root needs an agent that is root: one with counters, cpuSampling or attach" }}
{{- else if and $agent.allow $agent.sharePath }}
{{- fail "the programs of agent.allow could replace the launcher that every pod runs, so it needs agent.sharePath=\"\"" }}
{{- else if and $agent.allowSend (not (has "*" $agent.allow)) }}
{{- fail "with agent.allowSend callers can run any code, so it needs agent.allow={*}" }}
{{- end }}
{{- $caKey := include "warpline.caKey" . }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "warpline.name" . }}-agent
  labels: {{- include "warpline.labels" . | nindent 4 }}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 25%}}
  selector:
    matchLabels: {{- include "warpline.selector" . | nindent 6 }}
      app.kubernetes.io/component: agent
  template:
    metadata:
      labels: {{- include "warpline.labels" . | nindent 8 }}
        app.kubernetes.io/component: agent
      annotations: {{ toJson $agent.podAnnotations }}
    spec:
      {{- include "warpline.pod" (list . $agent) | nindent 6 }}
      hostPID: {{ $agent.hostPID }}
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: {{ not $root }}
        runAsUser: {{ $user }}
        runAsGroup: 7460
        fsGroup: 7460
        seccompProfile: {type: RuntimeDefault}
        {{- with $agent.seLinuxOptions }}
        seLinuxOptions: {{ toJson . }}
        {{- end }}
        {{- if not (kindIs "invalid" $agent.podLogs.group) }}
        supplementalGroups: [{{ int $agent.podLogs.group }}]
        {{- end }}
      {{- if $agent.chownPaths }}
      initContainers:
        # fsGroup does not reach a hostPath. Recursive, since a switch changes the agent's user.
        - name: chown
          {{- include "warpline.image" (list . $agent) | nindent 10 }}
          command: [chown, -R, -P, "{{ $user }}:7460", /var/lib/warpline-agent{{ if $agent.sharePath }}, /var/lib/warpline-share{{ end }}]
          env:
            - {name: NVIDIA_VISIBLE_DEVICES, value: void}
          resources: {{ toJson $agent.resources }}
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            {{- include "warpline.confined" (list "CHOWN" "DAC_OVERRIDE") | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/warpline-agent}
            {{- if $agent.sharePath }}
            - {name: share, mountPath: /var/lib/warpline-share}
            {{- end }}
      {{- end }}
      containers:
        - name: agent
          {{- include "warpline.image" (list . $agent) | nindent 10 }}
          args:
            - {{ printf "--server=%s" ($agent.serverUrl | default (include "warpline.serviceUrl" .)) | quote }}
            {{- if $caKey }}
            - --ca-file=/etc/warpline/tls/ca.crt
            {{- end }}
            - --spool=/var/lib/warpline-agent/spool
            - --max-spool={{ $agent.maxSpool }}
            {{- with $agent.gpuHistory }}
            - --gpu-history={{ . }}
            {{- end }}
            {{- if $agent.sharePath }}
            - --share=/var/lib/warpline-share
            {{- end }}
            - --pod-logs=/var/log/pods
            - --metrics-listen={{ include "warpline.listenHost" . }}:7461
            {{- range $key, $value := $agent.hostLabels }}
            - {{ printf "--label=%s=%s" $key $value | quote }}
            {{- end }}
            {{- range $agent.allow }}
            - {{ printf "--allow=%s" . | quote }}
            {{- end }}
            {{- range $agent.allowEnv }}
            - {{ printf "--allow-env=%s" . | quote }}
            {{- end }}
            {{- if $agent.allowSend }}
            - --allow-send
            - --max-send={{ $agent.maxSend }}
            {{- end }}
            {{- range $agent.allowAttach }}
            - {{ printf "--allow-attach=%s" (toJson . | trimAll "\"") | quote }}
            {{- end }}
            {{- if $agent.noPtrace }}
            - --no-ptrace
            {{- end }}
            {{- with $agent.runAs }}
            - --run-as={{ . }}
            {{- end }}
            {{- with $agent.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          env:
            - {name: WARPLINE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # The agent hides this variable from the programs that it runs; they could read a file.
            - name: WARPLINE_JOIN_TOKEN
              valueFrom: {secretKeyRef: {name: {{ include "warpline.tokenSecret" . | quote }}, key: join}}
            - {name: WARPLINE_LOG_FORMAT, value: json}
            # Every GPU, without taking one from the scheduler.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility,graphics"}
          ports:
            - {name: metrics, containerPort: 7461}
          startupProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5, failureThreshold: 6}
          # Not /readyz: while the server is away, an upgrade would replace every agent at once.
          readinessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          resources: {{ toJson $agent.resources }}
          securityContext: {{- include "warpline.confined" (uniq $capabilities) | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/warpline-agent}
            {{- if $agent.sharePath }}
            - {name: share, mountPath: /var/lib/warpline-share}
            {{- end }}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if $caKey }}
            - {name: tls, mountPath: /etc/warpline/tls, readOnly: true}
            {{- end }}
            {{- with $agent.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: state, hostPath: {path: {{ quote $agent.statePath }}, type: DirectoryOrCreate}}
        {{- if $agent.sharePath }}
        - {name: share, hostPath: {path: {{ quote $agent.sharePath }}, type: DirectoryOrCreate}}
        {{- end }}
        - {name: pod-logs, hostPath: {path: {{ quote $agent.podLogs.path }}, type: Directory}}
        - name: container-logs
          hostPath: {path: {{ printf "%s/containers" (dir $agent.podLogs.path) | quote }}, type: DirectoryOrCreate}
        - {name: tmp, emptyDir: {}}
        {{- if $caKey }}
        # Only the authority: the server's key stays with the server.
        - name: tls
          secret:
            secretName: {{ include "warpline.tlsSecret" . | quote }}
            items: [{key: {{ quote $caKey }}, path: ca.crt}]
        {{- end }}
        {{- with $agent.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
