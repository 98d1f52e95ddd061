# One replica of each service, with Postgres and Jaeger beside them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wakeful
resources:
  - ../../base
  - postgres.yaml
  - jaeger.yaml
images:
  - {name: wakeful, newName: wakeful, newTag: 0.2.0}
configMapGenerator:
  - name: wakeful-config
    files: [wakeful.toml]
  - name: wakeful-environment
    behavior: merge
    literals:
      - OTEL_EXPORTER_OTLP_ENDPOINT=http://jaeger:4317
      # Jaeger takes only traces.
      - OTEL_METRICS_EXPORTER=none
patches:
  # Any number of pods on one node can mount this.
  - target: {kind: PersistentVolumeClaim, name: turns-home}
    patch: |
      - {op: replace, path: /spec/accessModes, value: [ReadWriteOnce]}
      - {op: replace, path: /spec/resources/requests/storage, value: 20Gi}
