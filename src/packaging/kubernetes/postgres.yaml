# Two servers that are one queue on PostgreSQL. Clients connect to beanstalkd:11300.
# First: kubectl create secret generic beanstalkd --from-literal=password=...
apiVersion: v1
kind: Service
metadata:
  name: beanstalkd
spec:
  selector: {app: beanstalkd}
  ports:
    - {name: queue, port: 11300}
    - {name: http, port: 11380}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: beanstalkd
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: beanstalkd}
  template:
    metadata:
      labels: {app: beanstalkd}
    spec:
      securityContext: {runAsNonRoot: true}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: beanstalkd}
      containers:
        - name: beanstalkd
          image: beanstalkd:2.1.0
          # In place of the image's own, which has a -b.
          command: [beanstalkd]
          args:
            - "--listen=::"
            - --listen=unix:/dev/shm/beanstalkd
            - --http=[::]:11380
            - --postgres=postgresql://beanstalkd@postgres/beanstalkd
            - --http-host=beanstalkd
            - --http-host=beanstalkd.$(NAMESPACE)
            - --http-host=beanstalkd.$(NAMESPACE).svc
            - --http-host=beanstalkd.$(NAMESPACE).svc.cluster.local
          env:
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: beanstalkd, key: password}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: queue, containerPort: 11300}
            - {name: http, containerPort: 11380}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Not /readyz: a full queue must stay in the Service, for workers to empty it.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
