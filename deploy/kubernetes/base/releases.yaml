apiVersion: apps/v1
kind: Deployment
metadata:
  name: releases
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: releases}
  template:
    metadata:
      labels: {app.kubernetes.io/component: releases}
    spec:
      containers:
        - name: wakeful
          args: [serve, releases]
          envFrom:
            - configMapRef: {name: wakeful-environment}
            - secretRef: {name: wakeful-database}
            - secretRef: {name: wakeful-cluster}
          resources:
            requests: {cpu: 200m, memory: 192Mi}
            limits: {cpu: "2", memory: 2Gi}
      volumes:
        - name: home
          emptyDir: {sizeLimit: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: releases
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: releases}
  ports: [{name: cluster, port: 7480}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: releases
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: releases}
