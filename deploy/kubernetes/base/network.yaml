# Each overlay adds the way to its Postgres. The kubelet's probes need no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dns-and-traces
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: wakeful}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports: [{port: 53, protocol: UDP}, {port: 53}]
    - to:
        - namespaceSelector:
            matchLabels: {wakeful/collects-traces: "true"}
      ports: [{port: 4317}, {port: 4318}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      ports: [{port: 7480}]
    - from:
        - namespaceSelector:
            matchLabels: {wakeful/calls-gateway: "true"}
      ports: [{port: 7470}, {port: 7471}]
  egress:
    - to:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [gateway, admission, releases, turns, maintenance]
      ports: [{port: 7480}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: admission
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: admission}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [gateway, turns, maintenance]
      ports: [{port: 7480}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: releases}
      ports: [{port: 7480}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: releases
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: releases}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [gateway, admission, turns, maintenance]
      ports: [{port: 7480}]
---
# Replicas call each other only for a backup, which pauses them all.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: turns
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: turns}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [gateway, turns]
      ports: [{port: 7480}]
  egress:
    - to:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [admission, releases, turns, maintenance]
      ports: [{port: 7480}]
    # A model or an MCP server inside the cluster.
    - to:
        - namespaceSelector:
            matchLabels: {wakeful/serves-agent: "true"}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: maintenance
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: maintenance}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [gateway, turns]
      ports: [{port: 7480}]
  egress:
    - to:
        - podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [admission, releases]
      ports: [{port: 7480}]
---
# Models and the web for turns, and Discord for the gateway. Nothing private, and no cloud metadata.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: internet
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/component
        operator: In
        values: [gateway, turns]
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
      ports: [{port: 443}, {port: 80}]
