# Two or more replicas of each service, TLS between them, and an outside Postgres.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wakeful
resources:
  - ../../base
  - autoscaling.yaml
  - database.yaml
  - ingress.yaml
images:
  - {name: wakeful, newName: registry.example.com/wakeful, newTag: 0.2.0}
# The autoscalers own the other counts.
replicas:
  - {name: maintenance, count: 2}
configMapGenerator:
  - name: wakeful-config
    files: [wakeful.toml]
  - name: wakeful-environment
    behavior: merge
    literals:
      - WAKEFUL_CLUSTER__TLS_CA=/etc/wakeful-tls/ca.crt
      - WAKEFUL_CLUSTER__TLS_CERT=/etc/wakeful-tls/tls.crt
      - WAKEFUL_CLUSTER__TLS_KEY=/etc/wakeful-tls/tls.key
      # For traces and metrics, label your collector's namespace wakeful/collects-traces=true.
      # - OTEL_EXPORTER_OTLP_ENDPOINT=http://collector.observability:4317
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
  # Name a class that can be mounted on many nodes, if your default cannot.
  # - target: {kind: PersistentVolumeClaim, name: turns-home}
  #   patch: "[{op: add, path: /spec/storageClassName, value: shared}]"
