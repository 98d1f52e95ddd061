apiVersion: apps/v1
kind: Deployment
metadata:
  name: admission
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: admission}
  template:
    metadata:
      labels: {app.kubernetes.io/component: admission}
    spec:
      containers:
        - name: wakeful
          args: [serve, admission]
          envFrom:
            - configMapRef: {name: wakeful-environment}
            - secretRef: {name: wakeful-database}
            - secretRef: {name: wakeful-cluster}
            # Only to take them out of messages and files before those are stored.
            - secretRef: {name: wakeful-gateway}
            - secretRef: {name: wakeful-turns, optional: true}
          resources:
            requests: {cpu: 200m, memory: 128Mi}
            limits: {cpu: "2", memory: 1Gi}
      volumes:
        - name: home
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: admission
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: admission}
  ports: [{name: cluster, port: 7480}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: admission
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: admission}
