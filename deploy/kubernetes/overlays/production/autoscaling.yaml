# A service is one event loop, so it is full at one core. Kernels use more beside it.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 600m}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: admission
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: admission}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 600m}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: releases
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: releases}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 600m}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: turns
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: turns}
  minReplicas: 2
  maxReplicas: 12
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 800m}
    # Sessions that wait for a model use memory, and hardly any processor.
    - type: Resource
      resource:
        name: memory
        target: {type: AverageValue, averageValue: 1536Mi}
  # A replica that leaves takes its kernels' variables with it.
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 900
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
