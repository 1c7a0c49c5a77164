{{- $image := required "set image to your build of deploy/docker/Dockerfile" .Values.image }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "assay.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "assay.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "assay.labels" . | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause container then reaps what a killed runner leaves.
      shareProcessNamespace: true
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 15 }}
      {{- if .Values.nodeSelector }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      {{- else }}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              {{- range .Values.gpuNodeLabels }}
              - matchExpressions: [{{ toJson . }}]
              {{- end }}
      {{- end }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ . | quote }}
      {{- end }}
      securityContext: {runAsUser: 7447, runAsGroup: 7447, fsGroup: 7447}
      initContainers:
        # The kubelet makes a host folder as root, and fsGroup does not apply to it.
        - name: own-state
          image: {{ $image | quote }}
          command: [chown, "7447:7447", /var/lib/assay]
          securityContext:
            runAsUser: 0
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts: [{name: state, mountPath: /var/lib/assay}]
      containers:
        - name: assayd
          image: {{ $image | quote }}
          args:
            - --listen=0.0.0.0:7447
            - --metrics-listen=0.0.0.0:7448
            - --health-listen=0.0.0.0:7449
            - --tls-cert=/etc/assay/tls/tls.crt
            - --tls-key=/etc/assay/tls/tls.key
            - --token-file=/etc/assay/tokens/tokens
            - --drain-seconds={{ .Values.drainSeconds }}
            {{- if not .Values.sandbox }}
            - --no-sandbox
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7447}
            - {name: metrics, containerPort: 7448}
          # The kubelet's gRPC probes cannot speak TLS, so they have a port of their own.
          startupProbe: {grpc: {port: 7449}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {grpc: {port: 7449}, periodSeconds: 5, timeoutSeconds: 5}
          livenessProbe: {grpc: {port: 7449}, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
          resources: {{- toYaml (mergeOverwrite (deepCopy .Values.resources) (dict "limits" (dict "nvidia.com/gpu" .Values.gpus))) | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            {{- if .Values.sandbox }}
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            {{- else }}
            seccompProfile: {type: RuntimeDefault}
            {{- end }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/assay}
            - {name: tmp, mountPath: /tmp}
            - {name: tls, mountPath: /etc/assay/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/assay/tokens, readOnly: true}
            {{- if .Values.sandbox }}
            # Linux gives the sandbox a fresh /proc only beside one that nothing covers. The daemon's
            # user cannot enter this folder.
            - {name: proc, mountPath: /var/lib/assay-proc/proc}
            {{- end }}
      volumes:
        {{- if .Values.sandbox }}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        {{- end }}
        - name: state
          hostPath: {path: {{ .Values.stateHostPath | quote }}, type: DirectoryOrCreate}
        - {name: tmp, emptyDir: {}}
        - name: tls
          secret:
            secretName: {{ required "set tlsSecret" .Values.tlsSecret | quote }}
            defaultMode: 0440
        - name: tokens
          secret:
            secretName: {{ required "set tokenSecret" .Values.tokenSecret | quote }}
            defaultMode: 0440
