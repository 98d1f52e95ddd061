# The turns replicas' volume and the database with no service running, as a restore needs.
apiVersion: v1
kind: Pod
metadata:
  name: toolbox
  namespace: wakeful
  labels: {app.kubernetes.io/name: wakeful}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: wakeful
      # The image that your overlay names.
      image: wakeful:0.2.0
      command: [tini, --, sleep, infinity]
      env:
        - {name: WAKEFUL_RUN_DIR, value: /tmp/run}
      envFrom:
        - secretRef: {name: wakeful-database}
      resources:
        requests: {cpu: 100m, memory: 128Mi}
        limits: {cpu: "1", memory: 1Gi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: home, mountPath: /var/lib/wakeful}
        - {name: tmp, mountPath: /tmp}
  volumes:
    - name: home
      persistentVolumeClaim: {claimName: turns-home}
    - {name: tmp, emptyDir: {}}
