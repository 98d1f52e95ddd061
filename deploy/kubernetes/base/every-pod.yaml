# What the five Deployments have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  # Cluster DNS may cache an answer for 30 s. The old pod stays until callers can find the new one.
  minReadySeconds: 35
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: wakeful
    spec:
      automountServiceAccountToken: false
      # A Service's variables, such as WAKEFUL_PORT, would pass for settings.
      enableServiceLinks: false
      # More than turns.drain_seconds, and the hand-over that follows.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Or each start would walk every workspace, and loosen its modes.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      # No new replica starts, and so no old one stops, until the schema is ready. The first pod
      # migrates and the others wait for its lock, with no probe to hurry them.
      initContainers:
        - name: migrate
          image: wakeful
          args: [migrate]
          envFrom:
            - secretRef: {name: wakeful-database}
          resources:
            requests: {cpu: 50m, memory: 96Mi}
            limits: {cpu: "1", memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: wakeful
          image: wakeful
          ports:
            - {name: cluster, containerPort: 7480}
            - {name: health, containerPort: 7481}
          startupProbe:
            grpc: {port: 7481, service: liveness}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          # The event loop turns. An outage of the database restarts nothing.
          livenessProbe:
            grpc: {port: 7481, service: liveness}
            periodSeconds: 10
            timeoutSeconds: 5
          # The database answers, and the replica is not draining.
          readinessProbe:
            grpc: {port: 7481, service: readiness}
            periodSeconds: 3
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/wakeful}
            - {name: config, mountPath: /etc/wakeful, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: wakeful-config}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
