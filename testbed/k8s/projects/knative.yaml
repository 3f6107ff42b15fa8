# The shape of config/core in knative/serving at 98e5ef90aa, and a user's service.
apiVersion: v1
kind: Namespace
metadata: {name: knative-serving}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: services.serving.knative.dev
spec:
  group: serving.knative.dev
  scope: Namespaced
  names: {kind: Service, plural: services}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: revisions.serving.knative.dev
spec:
  group: serving.knative.dev
  scope: Namespaced
  names: {kind: Revision, plural: revisions}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routes.serving.knative.dev
spec:
  group: serving.knative.dev
  scope: Namespaced
  names: {kind: Route, plural: routes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ingresses.networking.internal.knative.dev
spec:
  group: networking.internal.knative.dev
  scope: Namespaced
  names: {kind: Ingress, plural: ingresses}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: knative-serving}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: knative-serving-admin}
rules: [{apiGroups: [serving.knative.dev, networking.internal.knative.dev], resources: ["*"], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: knative-serving-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: knative-serving-admin}
subjects: [{kind: ServiceAccount, name: controller, namespace: knative-serving}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: config-network, namespace: knative-serving}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: knative-serving}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: controller
      containers: [{name: main, image: never-pulled}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: webhook, namespace: knative-serving}
spec:
  selector: {matchLabels: {app: webhook}}
  template:
    metadata: {labels: {app: webhook}}
    spec:
      serviceAccountName: controller
      containers: [{name: main, image: never-pulled}]
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: knative-serving}
spec: {selector: {app: webhook}, ports: [{port: 443}]}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: hello, namespace: default}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: validation.webhook.serving.knative.dev}
webhooks:
- name: validation.webhook.serving.knative.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: webhook, namespace: knative-serving}}
  rules: [{apiGroups: [serving.knative.dev, networking.internal.knative.dev], apiVersions: ["*"], resources: ["*"], operations: [CREATE, UPDATE, DELETE]}]
