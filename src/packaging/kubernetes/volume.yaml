# One server that keeps its jobs on a volume. Clients connect to beanstalkd:11300.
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
kind: StatefulSet
metadata:
  name: beanstalkd
spec:
  serviceName: beanstalkd
  replicas: 1
  selector:
    matchLabels: {app: beanstalkd}
  template:
    metadata:
      labels: {app: beanstalkd}
    spec:
      securityContext: {runAsNonRoot: true, fsGroup: 11300}
      containers:
        - name: beanstalkd
          image: beanstalkd:2.1.0
          args:
            - --http-host=beanstalkd
            - --http-host=beanstalkd.$(NAMESPACE)
            - --http-host=beanstalkd.$(NAMESPACE).svc
            - --http-host=beanstalkd.$(NAMESPACE).svc.cluster.local
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: queue, containerPort: 11300}
            - {name: http, containerPort: 11380}
          # Nothing answers while the log is read.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # Not /readyz: a full server must stay in the Service, for workers to empty it.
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
          volumeMounts:
            - {name: jobs, mountPath: /var/lib/beanstalkd}
  volumeClaimTemplates:
    - metadata:
        name: jobs
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
