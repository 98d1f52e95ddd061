apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wakeful
resources:
  - namespace.yaml
  - gateway.yaml
  - admission.yaml
  - releases.yaml
  - turns.yaml
  - maintenance.yaml
  - network.yaml
patches:
  - path: every-pod.yaml
    target: {kind: Deployment}
configMapGenerator:
  - name: wakeful-environment
    literals:
      - WAKEFUL_HOME=/var/lib/wakeful/home
      - WAKEFUL_CONFIG_DIR=/etc/wakeful
      - WAKEFUL_RUN_DIR=/tmp/run
      - WAKEFUL_CLUSTER__MANAGER=kubernetes
      - WAKEFUL_CLUSTER__LISTEN=0.0.0.0:7480
      - WAKEFUL_CLUSTER__HEALTH_PORT=7481
      - WAKEFUL_CLUSTER__GATEWAY=gateway:7480
      - WAKEFUL_CLUSTER__ADMISSION=admission:7480
      - WAKEFUL_CLUSTER__RELEASES=releases:7480
      - WAKEFUL_CLUSTER__TURNS=turns:7480
      - WAKEFUL_CLUSTER__MAINTENANCE=maintenance:7480
      - WAKEFUL_GATEWAY__HOST=0.0.0.0
