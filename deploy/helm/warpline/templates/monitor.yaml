{{- if .Values.serviceMonitor.enabled }}
# Apart from the server's Service, which may face the world: this port asks for no token.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "warpline.name" . }}-metrics
  labels: {{- include "warpline.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "warpline.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 7461, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "warpline.name" . }}
  labels: {{- include "warpline.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "warpline.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - {port: metrics, path: /metrics, interval: {{ quote .Values.serviceMonitor.interval }}}
{{- end }}
