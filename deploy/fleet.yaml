# A fleet of match servers for Agones, and who may reach them. Put in your own image, whose FARFIELD_WORLD names
# the world, and make the Secret first. See docs/agones.md.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: farfield
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          portPolicy: Dynamic
          containerPort: 27500
          protocol: UDP
      counters:
        # The server sets the count, and the capacity from max_clients.
        players: {count: 0, capacity: 64}
      health:
        # Nothing is reported until the world is loaded or recovered.
        initialDelaySeconds: 60
        periodSeconds: 5
        failureThreshold: 3
      template:
        metadata:
          labels: {app.kubernetes.io/name: farfield}
        spec:
          # Time for the last save.
          terminationGracePeriodSeconds: 60
          # A Service called farfield would otherwise add FARFIELD_ variables of its own.
          enableServiceLinks: false
          securityContext:
            fsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: farfield
              image: registry.example.com/your-game:1
              args: [serve]
              env:
                - name: FARFIELD_BIND
                  value: 0.0.0.0:27500
                # For the backend and Prometheus. It has no host port, and the policy below keeps others out.
                - name: FARFIELD_ADMIN
                  value: 0.0.0.0:27501
                - name: FARFIELD_LOG_FORMAT
                  value: json
                - name: FARFIELD_MAX_CLIENTS
                  value: "64"
                # Retention cannot see the volume's sizeLimit, so it is told to stay well under it.
                - name: FARFIELD_JOURNAL_KEEP_BYTES
                  value: "500000000"
                - name: FARFIELD_MINT_TOKEN
                  valueFrom:
                    secretKeyRef: {name: farfield, key: mint-token}
                - name: FARFIELD_READ_TOKEN
                  valueFrom:
                    secretKeyRef: {name: farfield, key: read-token}
                - name: FARFIELD_METRICS_TOKEN
                  valueFrom:
                    secretKeyRef: {name: farfield, key: metrics-token}
              ports:
                - name: admin
                  containerPort: 27501
              # No CPU limit: a throttled tick is a stutter for every player.
              resources:
                requests: {cpu: "1", memory: 512Mi}
                limits: {memory: 512Mi}
              securityContext:
                runAsNonRoot: true
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: data
                  mountPath: /data
          volumes:
            - name: data
              emptyDir:
                sizeLimit: 2Gi
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: farfield
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: farfield}
  policyTypes: [Ingress]
  ingress:
    # Players, from anywhere.
    - ports: [{protocol: UDP, port: 27500}]
    # The admin port is plain HTTP: only the backend in this namespace, and Prometheus.
    - ports: [{protocol: TCP, port: 27501}]
      from:
        - podSelector:
            matchLabels: {farfield-admin: "true"}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
          podSelector:
            matchLabels: {app.kubernetes.io/name: prometheus}
