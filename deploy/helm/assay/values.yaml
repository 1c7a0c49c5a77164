# Your build of deploy/docker/Dockerfile. Required.
image: ""
imagePullSecrets: []

# A secret of type kubernetes.io/tls. Its certificate must name the Service, since clients reach
# every pod under that name. Required.
tlsSecret: ""
# A secret whose key `tokens` has lines "OWNER TOKEN [admin]". Required.
tokenSecret: ""

gpus: 1
# With no nodeSelector, a pod runs on each node that has one of gpuNodeLabels.
nodeSelector: {}
gpuNodeLabels:
  - {key: nvidia.com/gpu.present, operator: In, values: ["true"]} # NVIDIA's GPU Operator
  - {key: cloud.google.com/gke-accelerator, operator: Exists}
  - {key: k8s.amazonaws.com/accelerator, operator: Exists}
  - {key: kubernetes.azure.com/accelerator, operator: In, values: [nvidia]}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
runtimeClassName: ""
resources:
  requests: {cpu: "4", memory: 32Gi}
  limits: {memory: 32Gi}

# A folder on each node, so that a restarted pod resumes its jobs.
stateHostPath: /var/lib/assay

# The sandbox needs the node's /proc, and no seccomp or AppArmor filter: Kubernetes 1.30 or later,
# in a namespace at the `privileged` Pod Security level.
# Without it, every owner can read the others' files, the tokens and the TLS key.
sandbox: true

drainSeconds: 60
# More flags for assayd, such as --max-case-bytes=24GiB.
extraArgs: []

serviceMonitor:
  # true, false, or auto: wherever the cluster has the Prometheus Operator.
  enabled: auto
  labels: {}
