# Sweeps leaked namespaces of the cluster that it runs in. docs/sweep.md says what to change.
apiVersion: v1
kind: Namespace
metadata:
  name: teardown
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: sweep-namespaces, namespace: teardown }
---
# A namespace may hold any kind, and RBAC cannot select namespaces by label. So this account can read and delete
# everything, Secrets included: let only admins run pods beside it. A remedy (--allow) may need `patch` as well.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: teardown-sweep-namespaces }
rules:
  - { apiGroups: ["*"], resources: ["*"], verbs: [get, list, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: teardown-sweep-namespaces }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: teardown-sweep-namespaces }
subjects: [{ kind: ServiceAccount, name: sweep-namespaces, namespace: teardown }]
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: sweep-namespaces, namespace: teardown }
spec:
  schedule: "43 */4 * * *"
  # Locks hold only on one machine, so this is what keeps two sweeps apart.
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 12600
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget }]
          # Only a passed deadline (4) or a SIGTERM (143) is worth another try. The rest need a person.
          - action: FailJob
            onExitCodes: { containerName: teardown, operator: NotIn, values: [4, 143] }
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: sweep-namespaces
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: teardown
              image: teardown:0.1.0
              command: [teardown, sweep]
              args:
                - --selector=purpose=e2e
                # The server as a pod sees it. Put an IPv6 address in brackets, and add any port but 443.
                - --account=https://$(KUBERNETES_SERVICE_HOST)
                - --include=e2e-*
                - --older-than=24h
                - --yes
              env:
                - { name: XDG_STATE_HOME, value: /var/lib/teardown }
              resources:
                requests: { cpu: 100m, memory: 256Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: state, mountPath: /var/lib/teardown }
          volumes:
            - { name: state, emptyDir: {} }
