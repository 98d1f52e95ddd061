apiVersion: apps/v1
kind: Deployment
metadata:
  name: turns
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: turns}
  template:
    metadata:
      labels: {app.kubernetes.io/component: turns}
    spec:
      containers:
        - name: wakeful
          args: [serve, turns]
          envFrom:
            - configMapRef: {name: wakeful-environment}
            - secretRef: {name: wakeful-database}
            - secretRef: {name: wakeful-cluster}
            - secretRef: {name: wakeful-turns, optional: true}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "4", memory: 4Gi}
      volumes:
        - name: home
          persistentVolumeClaim: {claimName: turns-home}
---
apiVersion: v1
kind: Service
metadata:
  name: turns
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: turns}
  ports: [{name: cluster, port: 7480}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: turns
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: turns}
---
# Every turns replica mounts this, so a session finds its workspace wherever it moves. It also
# holds the packages, skills, MCP pins and the signing key.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: turns-home
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
