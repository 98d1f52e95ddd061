# Postgres may be anywhere. Narrow this with `to: [{ipBlock: {cidr: ...}}]`, and check the port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: to-postgres
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: wakeful}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}]
