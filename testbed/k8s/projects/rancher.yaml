# The shape of what cleanup.sh in rancher/rancher-cleanup at effadb5 removes. The finalizers are named as by
# lifecycle/object.go in rancher/norman at 60903c8e, and the webhook as by pkg/server in rancher/webhook at 31c772b1.
apiVersion: v1
kind: Namespace
metadata: {name: cattle-system, finalizers: [controller.cattle.io/namespace-auth]}
---
apiVersion: v1
kind: Namespace
metadata: {name: cattle-global-data, finalizers: [controller.cattle.io/namespace-auth]}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: projects.management.cattle.io
spec:
  group: management.cattle.io
  scope: Namespaced
  names: {kind: Project, plural: projects}
  versions: [{name: v3, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalroles.management.cattle.io
spec:
  group: management.cattle.io
  scope: Cluster
  names: {kind: GlobalRole, plural: globalroles}
  versions: [{name: v3, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: rancher, namespace: cattle-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rancher}
rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rancher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rancher}
subjects: [{kind: ServiceAccount, name: rancher, namespace: cattle-system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rancher, namespace: cattle-system}
spec:
  selector: {matchLabels: {app: rancher}}
  template:
    metadata: {labels: {app: rancher}}
    spec:
      serviceAccountName: rancher
      containers: [{name: main, image: never-pulled}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rancher-webhook, namespace: cattle-system}
spec:
  selector: {matchLabels: {app: rancher-webhook}}
  template:
    metadata: {labels: {app: rancher-webhook}}
    spec:
      serviceAccountName: rancher
      containers: [{name: main, image: never-pulled}]
---
apiVersion: v1
kind: Service
metadata: {name: rancher-webhook, namespace: cattle-system}
spec: {selector: {app: rancher-webhook}, ports: [{port: 443}]}
---
apiVersion: management.cattle.io/v3
kind: GlobalRole
metadata: {name: admin, finalizers: [controller.cattle.io/mgmt-auth-gr-controller]}
---
apiVersion: management.cattle.io/v3
kind: Project
metadata: {name: p-system, namespace: cattle-global-data, finalizers: [clusterscoped.controller.cattle.io/project-namespace-auth_local]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: rancher.cattle.io}
webhooks:
- name: rancher.cattle.io.namespaces
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: rancher-webhook, namespace: cattle-system}}
  rules: [{apiGroups: [""], apiVersions: ["*"], resources: [namespaces], operations: [UPDATE]}]
