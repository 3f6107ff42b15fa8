# Sweeps each AWS account or Google Cloud project in a pod of its own. docs/sweep.md says what to change.
apiVersion: v1
kind: Namespace
metadata:
  name: teardown
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Only the clouds know this identity. It has no rights in the cluster.
apiVersion: v1
kind: ServiceAccount
metadata: { name: sweep-clouds, namespace: teardown }
automountServiceAccountToken: false
---
# One line of flags for each index, from 0 to `completions` - 1.
apiVersion: v1
kind: ConfigMap
metadata: { name: sweep-clouds, namespace: teardown }
data:
  "0": --account 111122223333 --aws-role arn:aws:iam::111122223333:role/teardown --aws-region us-east-1
  "1": --account 444455556666 --aws-role arn:aws:iam::444455556666:role/teardown --aws-region eu-west-1
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: sweep-clouds, namespace: teardown }
spec:
  schedule: "17 */4 * * *"
  # Locks hold only on one machine, so this is what keeps two sweeps out of one account.
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 2
      parallelism: 10
      backoffLimitPerIndex: 2
      activeDeadlineSeconds: 12600
      podFailurePolicy:
        rules:
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget }]
          # Only a passed deadline (4) or a SIGTERM (143) is worth another try. The rest need a person.
          - action: FailIndex
            onExitCodes: { containerName: teardown, operator: NotIn, values: [4, 143] }
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: sweep-clouds
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            fsGroup: 65532
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: teardown
              image: teardown:0.1.0
              command:
                - /bin/sh
                - -fc
                - flags=`cat "$TARGETS/$JOB_COMPLETION_INDEX"` && exec teardown sweep $flags "$@"
                - sweep
              args: [--include=ci-*, --older-than=24h, --yes]
              env:
                - { name: TARGETS, value: /etc/teardown }
                - { name: XDG_STATE_HOME, value: /var/lib/teardown }
                - { name: AWS_ROLE_ARN, value: "arn:aws:iam::123456789012:role/teardown-sweeper" }
                - { name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /var/run/secrets/aws/token }
                - { name: AWS_EC2_METADATA_DISABLED, value: "true" }
              resources:
                requests: { cpu: 100m, memory: 256Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: targets, mountPath: /etc/teardown, readOnly: true }
                - { name: token, mountPath: /var/run/secrets/aws, readOnly: true }
                - { name: state, mountPath: /var/lib/teardown }
          volumes:
            - { name: targets, configMap: { name: sweep-clouds } }
            - { name: state, emptyDir: {} }
            - name: token
              projected:
                sources: [{ serviceAccountToken: { audience: sts.amazonaws.com, path: token } }]
