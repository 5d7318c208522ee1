{{- define "warpline.name" -}}
{{- $name := .Release.Name -}}
{{- if not (contains "warpline" $name) }}{{ $name = printf "%s-warpline" $name }}{{ end -}}
{{- $name | trunc 48 | trimSuffix "-" -}}
{{- end }}

{{- define "warpline.selector" -}}
app.kubernetes.io/name: warpline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "warpline.labels" -}}
{{ include "warpline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "warpline.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (printf "%s-tls" (include "warpline.name" .)) }}
{{- end }}

{{- define "warpline.tokenSecret" -}}
{{ .Values.tokens.existingSecret | default (printf "%s-tokens" (include "warpline.name" .)) }}
{{- end }}

{{/* The key of the authority's certificate in the TLS secret; empty for the public authorities. */}}
{{- define "warpline.caKey" -}}
{{ if .Values.tls.existingSecret }}{{ .Values.tls.caKey }}{{ else if .Values.server.enabled }}ca.crt{{ end }}
{{- end }}

{{- define "warpline.serviceUrl" -}}
https://{{ include "warpline.name" . }}.{{ .Release.Namespace }}.svc:{{ int .Values.server.service.port }}
{{- end }}

{{- define "warpline.publicUrl" -}}
{{- if .Values.server.url }}{{ .Values.server.url }}
{{- else if .Values.server.ingress.enabled }}https://{{ .Values.server.ingress.host }}:443
{{- else }}{{ include "warpline.serviceUrl" . }}{{ end -}}
{{- end }}

{{- define "warpline.listenHost" -}}
{{ printf (ternary "[%s]" "%s" (contains ":" .Values.listenAddress)) .Values.listenAddress }}
{{- end }}

{{/* What the chart's certificate names, with commas. Loopback is for kubectl port-forward. */}}
{{- define "warpline.certificateNames" -}}
{{- $service := include "warpline.name" . -}}
{{- $local := printf "%s.%s" $service .Release.Namespace -}}
{{- $names := list (printf "%s.svc" $local) (printf "%s.svc.cluster.local" $local) $local $service "localhost" "127.0.0.1" .Values.server.ingress.host -}}
{{- range list .Values.server.url .Values.agent.serverUrl | compact -}}
{{- $names = append $names (urlParse .).hostname -}}
{{- end -}}
{{- concat $names .Values.tls.extraNames | compact | uniq | join "," -}}
{{- end }}

{{/* These two take a list: the root, then .Values.server or .Values.agent. */}}
{{- define "warpline.image" -}}
{{- $image := (last .).image -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default (first .).Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end }}

{{- define "warpline.pod" -}}
automountServiceAccountToken: false
# A Service's variables would look like the programs' own WARPLINE_ settings.
enableServiceLinks: false
imagePullSecrets: {{ toJson (first .).Values.imagePullSecrets }}
{{- range $key, $value := pick (last .) "priorityClassName" "runtimeClassName" "nodeSelector" "tolerations" "affinity" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the list of capabilities to keep. */}}
{{- define "warpline.confined" -}}
readOnlyRootFilesystem: true
# Kubernetes refuses false together with SYS_ADMIN.
allowPrivilegeEscalation: {{ has "SYS_ADMIN" . }}
capabilities: {drop: [ALL]{{ with . }}, add: {{ toJson . }}{{ end }}}
{{- end }}
