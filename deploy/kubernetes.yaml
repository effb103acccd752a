# Three voters with TLS. First make certificates for job-0, job-1 and job-2 as in docs/cluster.md, and then:
#
#   kubectl create secret generic job-tls --from-file=ca.pem \
#     --from-file=job-{0,1,2}.{pem,key}
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: Service
metadata: {name: job}
spec:
  clusterIP: None
  # A pod is ready only once its peers have found it.
  publishNotReadyAddresses: true
  selector: {app: job}
  ports: [{name: peers, port: 7401}, {name: http, port: 7480}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: job}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app: job}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: job}
spec:
  serviceName: job
  replicas: 3
  # The cluster is founded only once all three are up, so they must start together.
  podManagementPolicy: Parallel
  # Longer than DNS keeps a pod's old address, so that all know the new one before the next pod goes.
  minReadySeconds: 35
  selector: {matchLabels: {app: job}}
  template:
    metadata: {labels: {app: job}}
    spec:
      # Longer than --grace.
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: job}}
      containers:
        - name: job
          # Yours, with `hustings` in it: see the Dockerfile.
          image: your-job
          command: [hustings, node, --, /job]
          env:
            - {name: HUSTINGS_ID, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: HUSTINGS_LISTEN, value: "0.0.0.0:7401"}
            - {name: HUSTINGS_HTTP, value: "0.0.0.0:7480"}
            - {name: HUSTINGS_PEERS, value: "job-0=job-0.job:7401,job-1=job-1.job:7401,job-2=job-2.job:7401"}
            - {name: HUSTINGS_VOTERS, value: "job-0,job-1,job-2"}
            - {name: HUSTINGS_DATA_DIR, value: /state}
            - {name: HUSTINGS_LEASE, value: 4s}
            # The longest lease that `hustings lock --lease` can get. The very first start waits for that long.
            - {name: HUSTINGS_LONGEST_LEASE, value: 30s}
            - {name: HUSTINGS_TLS_CA, value: /tls/ca.pem}
            - {name: HUSTINGS_TLS_CERT, value: /tls/$(HUSTINGS_ID).pem}
            - {name: HUSTINGS_TLS_KEY, value: /tls/$(HUSTINGS_ID).key}
          ports: [{name: peers, containerPort: 7401}, {name: http, containerPort: 7480}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 3}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: job-tls, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
