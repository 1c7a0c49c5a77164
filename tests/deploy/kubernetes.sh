#!/usr/bin/env bash
# Installs the Helm chart on a real API server that has no nodes, so no pod starts.
# Needs kubernetes-server, kubernetes-client, kubernetes-helm and etcd from conda-forge on PATH.
set -euo pipefail
chart=$(realpath "$(dirname "$0")/../../deploy/helm/assay")
scratch=$(mktemp -d)
trap 'jobs -p | xargs -r kill -9; rm -rf "$scratch"' EXIT
cd "$scratch"

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048 2>/dev/null
etcd --data-dir etcd --listen-client-urls http://127.0.0.1:23790 \
  --advertise-client-urls http://127.0.0.1:23790 --listen-peer-urls http://127.0.0.1:23800 \
  >etcd.log 2>&1 &
kube-apiserver --etcd-servers http://127.0.0.1:23790 --cert-dir certs --token-auth-file tokens.csv \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port 16443 \
  --endpoint-reconciler-type none --service-account-issuer test \
  --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
  >apiserver.log 2>&1 &

export KUBECONFIG=$scratch/kubeconfig
{
  kubectl config set-cluster test --server https://127.0.0.1:16443 \
    --certificate-authority certs/apiserver.crt
  kubectl config set-credentials admin --token "$token"
  kubectl config set-context test --cluster test --user admin
  kubectl config use-context test
} >/dev/null
for _ in {1..120}; do kubectl get --raw /readyz >/dev/null 2>&1 && break; sleep 1; done
kubectl version || { tail apiserver.log && false; }

# The defaults install where there is no Prometheus Operator.
values=(--set "image=assay:test,tlsSecret=tls,tokenSecret=tokens")
helm lint --strict "$chart" "${values[@]}"
helm template strict "$chart" "${values[@]}" | kubectl apply --dry-run=server --validate=strict -f -
helm install assay "$chart" "${values[@]}"

# A stand-in for the Prometheus Operator's definition, which checks no field.
kubectl apply -f - <<'END'
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemonitors.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {plural: servicemonitors, kind: ServiceMonitor}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
END
kubectl wait --for condition=Established crd/servicemonitors.monitoring.coreos.com

helm upgrade assay "$chart" "${values[@]}"
kubectl get servicemonitor assay
# The API server drops a field that it does not support, so read these back.
stored=$(kubectl get daemonset assay -o jsonpath='{.spec.template.spec.volumes[0].hostPath.path}
{..nodeSelectorTerms[1].matchExpressions[0].key}
{.spec.template.spec.containers[0].resources.limits.nvidia\.com/gpu}')
[[ $stored == $'/proc\ncloud.google.com/gke-accelerator\n1' ]]
helm upgrade assay "$chart" "${values[@]}" --set sandbox=false,nodeSelector.pool=gpus
kubectl get daemonset,service,servicemonitor -l app.kubernetes.io/name=assay
