apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      containers:
        - name: wakeful
          args: [serve, gateway]
          envFrom:
            - configMapRef: {name: wakeful-environment}
            - secretRef: {name: wakeful-database}
            - secretRef: {name: wakeful-cluster}
            - secretRef: {name: wakeful-gateway}
          ports:
            - {name: http, containerPort: 7470}
            - {name: grpc, containerPort: 7471}
          # It serves on until every node has heard that it is leaving.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 160Mi}
            limits: {cpu: "2", memory: 1Gi}
      volumes:
        - name: home
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: gateway}
  ports: [{name: cluster, port: 7480}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
---
# The public door.
apiVersion: v1
kind: Service
metadata:
  name: wakeful
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 7470}
    - {name: grpc, port: 7471, appProtocol: kubernetes.io/h2c}
