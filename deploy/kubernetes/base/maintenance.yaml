apiVersion: apps/v1
kind: Deployment
metadata:
  name: maintenance
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: maintenance}
  template:
    metadata:
      labels: {app.kubernetes.io/component: maintenance}
    spec:
      containers:
        - name: wakeful
          args: [serve, maintenance]
          envFrom:
            - configMapRef: {name: wakeful-environment}
            - secretRef: {name: wakeful-database}
            - secretRef: {name: wakeful-cluster}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
      volumes:
        - name: home
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: maintenance
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: maintenance}
  ports: [{name: cluster, port: 7480}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: maintenance
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: maintenance}
