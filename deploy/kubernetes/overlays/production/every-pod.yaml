apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: wakeful}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: wakeful
          volumeMounts:
            - {name: tls, mountPath: /etc/wakeful-tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: wakeful-tls, defaultMode: 0440}
