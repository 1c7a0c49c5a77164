{{- $enabled := toString .Values.serviceMonitor.enabled }}
{{- $possible := .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/ServiceMonitor" }}
{{- if or (eq $enabled "true") (and (eq $enabled "auto") $possible) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "assay.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "assay.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
{{- end }}
