# It keeps traces in memory, so a restart loses them.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: jaeger
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: jaeger}
  template:
    metadata:
      labels: {app.kubernetes.io/component: jaeger}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jaeger
          image: jaegertracing/jaeger:2.10.0
          env:
            - {name: JAEGER_LISTEN_HOST, value: 0.0.0.0}
          ports:
            - {name: otlp, containerPort: 4317}
            - {name: ui, containerPort: 16686}
          readinessProbe:
            httpGet: {port: ui}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: jaeger
spec:
  selector: {app.kubernetes.io/component: jaeger}
  ports:
    - {name: otlp, port: 4317}
    - {name: ui, port: 16686}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: jaeger
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: jaeger}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: wakeful}
      ports: [{port: 4317}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-jaeger
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: wakeful}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: jaeger}
      ports: [{port: 4317}]
