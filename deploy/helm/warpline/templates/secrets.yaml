{{- /* What the cluster already has is kept, over upgrades and, like the volume, over an uninstall. */}}
{{- define "warpline.secret" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .name }}
  labels: {{- include "warpline.labels" .root | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
type: {{ .type | default "Opaque" }}
data: {{ toJson .data }}
{{- end }}

{{- if and .Values.server.enabled (not .Values.tokens.existingSecret) }}
{{- $name := include "warpline.tokenSecret" . }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $data := dict }}
{{- range list "admin" "join" }}
{{- $_ := set $data . (get $old . | default (printf "wl_%s" (randBytes 32 | sha256sum | trunc 40) | b64enc)) }}
{{- end }}
{{- include "warpline.secret" (dict "root" . "name" $name "data" $data) }}
{{- end }}

{{- if and .Values.server.enabled (not .Values.tls.existingSecret) }}
{{- /* No pod mounts the authority's key. It signs a new certificate when the names change. */}}
{{- $caName := printf "%s-ca" (include "warpline.name" .) }}
{{- $ca := (lookup "v1" "Secret" .Release.Namespace $caName).data }}
{{- if not $ca }}
{{- $new := genCA $caName 3650 }}
{{- $ca = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) }}
{{- end }}
{{- include "warpline.secret" (dict "root" . "name" $caName "type" "kubernetes.io/tls" "data" $ca) }}

{{- $name := include "warpline.tlsSecret" . }}
{{- $names := include "warpline.certificateNames" . }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- if or (ne (get $data "names") (b64enc $names)) (ne (get $data "ca.crt") (get $ca "tls.crt")) }}
{{- $addresses := list }}
{{- $hosts := list }}
{{- range splitList "," $names }}
{{- if regexMatch "^[0-9.]+$|:" . }}{{ $addresses = append $addresses . }}{{ else }}{{ $hosts = append $hosts . }}{{ end }}
{{- end }}
{{- $new := genSignedCert "Warpline" $addresses $hosts 3650 (buildCustomCert (get $ca "tls.crt") (get $ca "tls.key")) }}
{{- $data = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) "ca.crt" (get $ca "tls.crt") "names" (b64enc $names) }}
{{- end }}
{{- include "warpline.secret" (dict "root" . "name" $name "type" "kubernetes.io/tls" "data" $data) }}
{{- end }}
