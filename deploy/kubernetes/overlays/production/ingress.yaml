# The console and the HTTP API. The host must be that of gateway.public_url, and the controller's
# namespace needs the label wakeful/calls-gateway=true. Have it allow bodies of 36 MiB, for files.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wakeful
spec:
  tls:
    - {hosts: [wakeful.example.com], secretName: wakeful-public-tls}
  rules:
    - host: wakeful.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: wakeful, port: {name: http}}
